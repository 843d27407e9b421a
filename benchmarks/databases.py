"""Throwaway databases, and the connection settings that every side shares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tests.harness import PostgreSQL

DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
CONNECTIONS = {
    "production": (
        "Connections: under gunicorn, CONN_MAX_AGE=600. Under ASGI, where Django advises against "
        "persistent connections, its psycopg pool (8 to 16) for PostgreSQL and CONN_MAX_AGE=0 for "
        "SQLite. SQLite is in WAL mode, with immediate transactions."
    ),
    "default": "Connections: Django's defaults, so CONN_MAX_AGE=0, no pool and no WAL.",
}


@dataclass(frozen=True)
class Database:
    engine: str
    name: str
    connections: str
    address: dict[str, Any] = field(default_factory=dict, compare=False)

    def settings(self, *, asgi: bool) -> dict[str, Any]:
        backend = "sqlite3" if self.engine == "sqlite" else self.engine
        entry = {**self.address, "ENGINE": f"django.db.backends.{backend}", "NAME": self.name}
        if self.connections == "default":
            return entry
        entry["CONN_MAX_AGE"] = 0 if asgi else 600
        if self.engine == "sqlite":
            wal = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
            entry["OPTIONS"] = {"init_command": wal, "transaction_mode": "IMMEDIATE"}
        elif asgi:
            entry["OPTIONS"] = {"pool": {"min_size": 8, "max_size": 16}}
        return entry


@contextmanager
def start_engine(engine: str, connections: str) -> Iterator[Callable[[str], Database]]:
    """Yield a function that makes an empty database. All of them are gone afterwards."""
    if engine == "sqlite":
        with TemporaryDirectory(prefix="benchmark-") as folder:
            yield lambda name: Database(engine, str(Path(folder, f"{name}.sqlite3")), connections)
        return
    with PostgreSQL() as server:

        def create(name: str) -> Database:
            server.execute(f"CREATE DATABASE {name}")
            return Database(engine, name, connections, server.settings(name))

        yield create
