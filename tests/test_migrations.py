"""The other tests create their tables directly, so the migrations are run here."""

import pytest

from tests.harness import manage

pytestmark = pytest.mark.e2e


def test_the_migrations_match_the_models(tmp_path):
    result = manage("makemigrations", "--check", "--dry-run", env={"DEMO_DATA_DIR": tmp_path})
    assert "No changes detected" in result.stdout


@pytest.mark.parametrize("server", ["postgresql", "mariadb"])
def test_the_migrations_run_forwards_and_backwards(request, tmp_path, server):
    database = request.getfixturevalue(server).create_database()
    (tmp_path / "elsewhere.py").write_text(
        f"from project.settings import *\nDATABASES = {{'default': {database!r}}}\n"
    )
    site = {"settings": "elsewhere", "env": {"PYTHONPATH": tmp_path, "DEMO_DATA_DIR": tmp_path}}
    assert "Applying mcp_resources.0001" in manage("migrate", **site).stdout
    manage("seed_demo", **site)
    backwards = manage("migrate", "mcp_resources", "zero", **site)
    assert "Unapplying mcp_resources.0001" in backwards.stdout
