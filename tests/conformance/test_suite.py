"""The official conformance suite, against a site that uses only the public API."""

import json
from pathlib import Path

import pytest

from tests.clients.installed import NODE_MODULES, node
from tests.harness import Server
from tests.harness.processes import run

pytestmark = pytest.mark.e2e

SUITE = NODE_MODULES / "@modelcontextprotocol/conformance/dist/index.js"
EXPECTED = Path(__file__).with_name("expected-failures.yaml")


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    program = node("conformance")
    site = Server(
        settings="tests.conformance.site.settings",
        app="tests.conformance.site.asgi:application",
        env={"DATABASE": tmp_path_factory.mktemp("conformance") / "db.sqlite3"},
    )
    site.manage("migrate")

    def statuses(*options):
        """Raises unless the suite's own verdict is a pass."""
        output = tmp_path_factory.mktemp("results")
        run([program, SUITE, "server", "--url", site.mcp_url, "-o", output, *options], timeout=150)
        assert "Traceback" not in site.log
        files = output.glob("*/checks.json")
        return [check["status"] for file in files for check in json.loads(file.read_text())]

    with site:
        yield statuses


@pytest.mark.parametrize(("revision", "least"), [("2026-07-28", 100), ("2025-11-25", 50)])
def test_the_scored_scenarios(suite, revision, least):
    statuses = suite("--requirements", revision, "--expected-failures", EXPECTED)
    assert statuses.count("SUCCESS") >= least


def test_header_validation(suite):
    assert set(suite("--scenario", "http-header-validation")) == {"SUCCESS"}
