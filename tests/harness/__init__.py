"""Real servers for tests. tests/README.md describes them."""

from tests.harness.client import mcp_client
from tests.harness.databases import MariaDB, PostgreSQL, Redis, sqlite_settings
from tests.harness.processes import ROOT, Process, free_port, require, wait_until
from tests.harness.sites import Demo, Server, manage

__all__ = [
    "ROOT",
    "Demo",
    "MariaDB",
    "PostgreSQL",
    "Process",
    "Redis",
    "Server",
    "free_port",
    "manage",
    "mcp_client",
    "require",
    "sqlite_settings",
    "wait_until",
]
