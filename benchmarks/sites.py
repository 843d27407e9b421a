"""A variant of the benchmark's site, each in processes of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from benchmarks import data
from benchmarks.calls import BenchmarkError
from benchmarks.databases import Database
from tests.harness import ROOT, Server

SETTINGS = "benchmarks.site.settings"
SIDES = {
    "ours": "django-mcp-resources",
    "mcpz": "django-mcpz",
    "stateless": "django-stateless-mcp",
    "drf": "djangorestframework-mcp-server",
    "floor": "An empty view",
}
SERVERS = {"daphne": "Daphne", "uvicorn": "uvicorn", "gunicorn": "gunicorn"}
# No access logs, which gunicorn alone leaves off by default.
ARGUMENTS = {"daphne": ["-v0"], "uvicorn": ["--no-access-log"], "gunicorn": ["--workers=1"]}


@dataclass(frozen=True)
class Site:
    side: str
    database: Database
    rows: int = data.BLOCK
    families: int = 3
    policy: str = "owner"
    apps: tuple[str, ...] = ()

    def environment(self, *, asgi: bool = False) -> dict[str, str]:
        bench = {**asdict(self), "asgi": asgi, "database": self.database.settings(asgi=asgi)}
        return {
            "DJANGO_SETTINGS_MODULE": SETTINGS,
            "BENCH": json.dumps(bench),
            # Without bytecode, the time to start would mostly be the compiler's.
            "PYTHONDONTWRITEBYTECODE": "",
        }

    def run(self, module: str, *arguments: str) -> Any:
        """Run a module with this site's settings, and return the JSON that it prints."""
        command = [sys.executable, "-m", module, *arguments]
        env = {**os.environ, **self.environment()}
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
        if done.returncode:
            raise BenchmarkError(f"{module} failed for the side {self.side!r}:\n{done.stderr}")
        return json.loads(done.stdout)

    def prepare(self) -> list[str]:
        """Return a token for each user. The first site on a database also fills it."""
        tokens: list[str] = self.run("benchmarks.site.prepare", str(self.rows))
        return tokens

    @contextmanager
    def serve(self, kind: str) -> Iterator[Server]:
        """One worker on loopback."""
        asgi = kind != "gunicorn"
        app = f"benchmarks.site.{'asgi' if asgi else 'wsgi'}:application"
        env = self.environment(asgi=asgi)
        with Server(kind, settings=SETTINGS, env=env, app=app, args=ARGUMENTS[kind]) as server:
            try:
                yield server
            except BenchmarkError:
                print(f"The log of {self.side} ends:\n{server.log[-2000:]}", file=sys.stderr)
                raise
