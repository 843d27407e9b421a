"""The site in processes of its own, configured by the blocks in docs/deployment.md."""

import json
import shlex
import sys
from uuid import uuid4

from tests.changes.site import SETTINGS
from tests.harness import Server, require
from tests.harness.docs import examples
from tests.harness.processes import Process

PAGE = "deployment.md"
MODULE = "tests.changes.site.settings"
HEADINGS = {"daphne": "Daphne", "uvicorn": "uvicorn", "gunicorn": "WSGI beside ASGI"}
LAYERS = ["pubsub", "core"]


def layer_settings(layer, redis):
    names = {}
    exec(examples(PAGE, "Redis")[LAYERS.index(layer)].replace("6379", str(redis.port)), names)
    assert layer in names["CHANNEL_LAYERS"]["default"]["BACKEND"]
    return {"CHANNEL_LAYERS": names["CHANNEL_LAYERS"]}


def environment(**settings):
    return {"SITE": json.dumps(settings)}


def sweeping(seconds):
    return {"MCP_RESOURCES": SETTINGS["MCP_RESOURCES"] | {"SWEEP_SECONDS": seconds}}


def copies(postgresql, template, **options):
    """DATABASES, with new copies of the migrated database."""
    databases = {}
    for alias in ("default", "other"):
        name = f"site_{uuid4().hex}"
        postgresql.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        databases[alias] = postgresql.settings(name) | options
    return databases


class Documented(Server):
    def __init__(self, kind, application="application", **settings):
        super().__init__(kind, settings=MODULE, env=environment(**settings))
        self.application = application

    def command(self):
        [line] = examples(PAGE, HEADINGS[self.kind], "sh")
        line = line.replace("8000", "8001").replace("8001", str(self.port))
        line = line.replace("mysite", "tests.changes.site")
        return [
            sys.executable,
            "-m",
            *shlex.split(line.replace(":application", f":{self.application}")),
        ]


class Nginx(Process):
    """As documented; with no WSGI server, a bare proxy_pass and nginx's defaults."""

    def __init__(self, asgi, wsgi=None):
        super().__init__()
        block = "server { listen 80; location / { proxy_pass http://127.0.0.1:8001; } }"
        if wsgi:
            block = examples(PAGE, "nginx", "nginx")[0].replace(":8000;", f":{wsgi.port};")
        block = block.replace(":8001;", f":{asgi.port};")
        self.block = block.replace("listen 80;", f"listen 127.0.0.1:{self.port};")

    def prepare(self):
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self.directory / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; events {}\n"
            f"http {{ access_log off; {folders}\n{self.block} }}"
        )

    def command(self):
        return [require("nginx"), "-p", self.directory, "-c", "nginx.conf", "-e", "stderr"]
