"""Filling, copying and serving the wide site."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace

from benchmarks.sites import ARGUMENTS, Site
from tests.harness import ROOT, Server

SETTINGS = "benchmarks.site.wide.settings"
JOBS = "benchmarks.site.wide.jobs"


@dataclass(frozen=True)
class WideSite(Site):
    families: int = 0  # If any, these are served in place of the site's own.
    size: int = 1
    media: str = ""
    redis: str = ""

    def environment(self, *, asgi: bool = False) -> dict[str, str]:
        return super().environment(asgi=asgi) | {"DJANGO_SETTINGS_MODULE": SETTINGS}

    def migrate(self) -> None:
        self.run(JOBS, "migrate")

    def copy(self, size: int) -> "WideSite":
        """A site of another size on a copy of this database, which is quicker than migrating."""
        old = self.database
        new = replace(old, name=f"{old.name}{size}")
        if old.engine == "sqlite":
            shutil.copy(old.name, new.name)
        else:
            import psycopg

            address = {key.lower(): old.address[key] for key in ("HOST", "PORT", "USER")}
            with psycopg.connect(**address, autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {new.name} TEMPLATE {old.name}")
        return replace(self, database=new, size=size)

    def fill(self, port: int) -> dict[str, str]:
        """Return the credentials. OAuth's is good only at this port."""
        return self.run(JOBS, "fill", str(self.size), f"http://127.0.0.1:{port}/mcp")

    def server(self, kind: str, port: int | None = None) -> Server:
        env, app = self.environment(asgi=True), "benchmarks.site.asgi:application"
        return Server(kind, settings=SETTINGS, env=env, app=app, args=ARGUMENTS[kind], port=port)

    def piped(self, module: str, *arguments: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-m", module, *arguments],
            cwd=ROOT,
            env=os.environ | self.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
