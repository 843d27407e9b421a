"""What .ci/install-clients provides. Without it, a test is skipped."""

from tests.harness import require
from tests.harness.processes import ROOT, run, unavailable

NODE_MODULES = ROOT / ".ci/node_modules"


def _installed(path):
    return path if path.exists() else unavailable(f"run .ci/install-clients to get {path.name}")


def node(package):
    _installed(NODE_MODULES / "@modelcontextprotocol" / package)
    program = require("node")
    major = int(run([program, "--print", "parseInt(process.versions.node)"]).stdout)
    return program if major >= 22 else unavailable(f"Node is {major}, and 22 is needed")


def python_with_client_1():
    return _installed(ROOT / ".venv-mcp1") / "bin/python"
