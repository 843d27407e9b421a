"""Django sites in processes of their own."""

import os
import sys

from tests.harness.processes import ROOT, Process, run


def environment(settings, env=None):
    """Our environment plus `env`, whose PYTHONPATH goes in front of the checkout."""
    extra = {name: str(value) for name, value in (env or {}).items()}
    path = os.pathsep.join(filter(None, [extra.get("PYTHONPATH"), str(ROOT)]))
    ours = {"DJANGO_SETTINGS_MODULE": settings, "PYTHONPATH": path, "PYTHONUNBUFFERED": "1"}
    return {**os.environ, **extra, **ours}


def manage(*arguments, settings="project.settings", env=None, **options):
    """Run a management command and return its CompletedProcess. Takes `check=` and `input=`."""
    command = [sys.executable, "-m", "django", *arguments]
    return run(command, env=environment(settings, env), **{"cwd": ROOT, "timeout": 150, **options})


class Server(Process):
    """Daphne, uvicorn or gunicorn, serving any settings module."""

    def __init__(
        self, kind="daphne", *, settings="project.settings", env=None, app=None, args=(), port=None
    ):
        super().__init__(port=port, cwd=ROOT, env=environment(settings, env))
        self.kind = kind
        self.settings = settings
        self.env = env
        self.app = app or f"project.{'wsgi' if kind == 'gunicorn' else 'asgi'}:application"
        self.args = args
        self.url = f"http://127.0.0.1:{self.port}"
        self.mcp_url = f"{self.url}/mcp"

    def command(self):
        address = {
            "daphne": ["--bind", "127.0.0.1", "--port", self.port],
            "uvicorn": ["--host", "127.0.0.1", "--port", self.port],
            "gunicorn": ["--bind", f"127.0.0.1:{self.port}"],
        }[self.kind]
        return [sys.executable, "-m", self.kind, *address, *self.args, self.app]

    def manage(self, *arguments, **options):
        return manage(*arguments, settings=self.settings, env=self.env, **options)

    def shell(self, code):
        """Run Python in another process of this site, and return what it printed."""
        return self.manage("shell", "--no-imports", "--command", code).stdout.strip()


class Demo(Server):
    """A migrated, seeded copy of the demo, with its database and media in `data_dir`."""

    def __init__(self, data_dir, kind="daphne", *, env=None, **options):
        super().__init__(kind, env={"DEMO_DATA_DIR": data_dir, **(env or {})}, **options)
        self.data_dir = data_dir
        self._tokens = {}

    def prepare(self):
        self.manage("migrate")
        self.manage("seed_demo")

    def token(self, username):
        """The same token each time. To revoke one, make your own with `mcp_token`."""
        if username not in self._tokens:
            self._tokens[username] = self.manage("mcp_token", username).stdout.strip()
        return self._tokens[username]
