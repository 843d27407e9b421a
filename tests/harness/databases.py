"""Throwaway database servers. They trust every loopback client and never wait for the disk."""

import os
import pwd
import signal
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

from tests.harness.processes import Process, require, run, unavailable


def sqlite_settings(path):
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(path),
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF",
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
        },
    }


class SQLServer(Process):
    engine = user = None
    options = {}

    def connect(self):
        raise NotImplementedError

    def execute(self, sql):
        """Run one statement as the superuser, and return its rows."""
        with closing(self.connect()) as connection, closing(connection.cursor()) as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []

    def settings(self, name):
        """An entry for DATABASES."""
        return {
            "ENGINE": f"django.db.backends.{self.engine}",
            "NAME": name,
            "USER": self.user,
            "HOST": "127.0.0.1",
            "PORT": self.port,
            "OPTIONS": dict(self.options),
        }

    def create_database(self):
        """Make an empty database, and return its entry for DATABASES."""
        name = f"site_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.settings(name)


class PostgreSQL(SQLServer):
    engine = "postgresql"
    user = "postgres"
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave.

    def prepare(self):
        self.programs = Path(require("initdb")).resolve().parent
        self.popen_options["cwd"] = self.directory
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.directory, nobody.pw_uid, nobody.pw_gid)
            self.popen_options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
        options = ["--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        run([self.programs / "initdb", "-U", self.user, *options, "data"], **self.popen_options)

    def command(self):
        return [
            self.programs / "postgres",
            *("-D", "data", "-h", "127.0.0.1", "-p", self.port),
            "--unix_socket_directories=",
            "--fsync=off",
            "--synchronous_commit=off",
            "--full_page_writes=off",
        ]

    def ready(self):
        command = [self.programs / "pg_isready", "-h127.0.0.1", f"-p{self.port}", f"-U{self.user}"]
        return run(command, check=False).returncode == 0

    def connect(self):
        import psycopg

        return psycopg.connect(host="127.0.0.1", port=self.port, user=self.user, autocommit=True)


class MariaDB(SQLServer):
    engine = "mysql"
    user = "root"
    options = {"charset": "utf8mb4"}

    def server_options(self):
        return [
            "--no-defaults",
            f"--datadir={self.directory}/data",
            f"--tmpdir={self.directory}",
            "--innodb-log-file-size=16M",
            "--innodb-flush-method=nosync",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-doublewrite=0",
            "--innodb-file-per-table=0",
            "--debug-no-sync",
            *(["--user=root"] if os.geteuid() == 0 else []),
        ]

    def prepare(self):
        server = require("mariadbd")
        if not find_spec("MySQLdb"):
            unavailable("mysqlclient is not installed")
        options = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        run([require("mariadb-install-db"), *self.server_options(), *options])
        # Without the zone tables, grouping by day or month outside UTC gives NULL.
        zones = run([require("mariadb-tzinfo-to-sql"), "/usr/share/zoneinfo"]).stdout
        run([server, *self.server_options(), "--bootstrap"], input=f"USE mysql;\n{zones}")

    def command(self):
        return [
            require("mariadbd"),
            *self.server_options(),
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.directory}/socket",
            "--character-set-server=utf8mb4",
        ]

    def ready(self):
        return super().ready() and bool(self.execute("SELECT 1"))

    def connect(self):
        import MySQLdb

        return MySQLdb.connect(host="127.0.0.1", port=self.port, user=self.user, autocommit=True)


class Redis(Process):
    """Keeps nothing across a restart."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [
            require("redis-server"),
            *("--bind", "127.0.0.1", "--port", self.port, "--dir", self.directory, "--save", ""),
        ]
