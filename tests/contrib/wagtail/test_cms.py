import os
import sys

import pytest

from tests.harness.processes import ROOT, run


@pytest.mark.e2e
def test_a_wagtail_site():
    """To run some of them: pytest --ds tests.contrib.wagtail.cms.settings tests/contrib/wagtail"""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    command += ["--ds", "tests.contrib.wagtail.cms.settings", "tests/contrib/wagtail/cms"]
    result = run(command, cwd=ROOT, check=False, env=os.environ | {"MCP_TEST_DB": "sqlite"})
    assert result.returncode == 0, result.stdout + result.stderr
