"""The built wheel, with no extras, in a new site that has only the three lines."""

import json
import os
import sys

import anyio
import pytest
from mcp.client.subscriptions import ResourceUpdated
from mcp.shared.exceptions import MCPError

from tests.harness import Process, mcp_client
from tests.harness.processes import ROOT, run

pytestmark = [
    pytest.mark.e2e,
    pytest.mark.anyio,
    pytest.mark.skipif(
        os.environ.get("MCP_TEST_REQUIRE_ALL") != "1",
        reason="it downloads packages, so it needs MCP_TEST_REQUIRE_ALL=1 and uv",
    ),
]

MODELS = """
from django.db import models

class Note(models.Model):
    owner = models.ForeignKey("auth.User", models.CASCADE)
    title = models.CharField(max_length=100)
"""
DECLARATIONS = """
from mcp_resources import ModelResource, register, tool
from mcp_resources.policies import Owner, SignedIn
from notes.models import Note

@register(Note)
class Notes(ModelResource):
    fields = ["title"]
    title_field = "title"
    policy = Owner("owner")

@tool(policy=SignedIn())
def rename(request, title: str):
    "Rename your note."
    note = request.user.note_set.get()
    note.title = title
    note.save()
"""
ROWS = """
for name in ("alice", "bob"):
    User.objects.create_user(name).note_set.create(title=f"Of {name}")
"""


class NewSite(Process):
    def __init__(self, folder):
        self.folder = folder
        self.python = folder / "venv/bin/python"
        env = {k: v for k, v in os.environ.items() if not k.startswith(("DJANGO_", "PYTHON"))}
        super().__init__(cwd=folder, env=env)

    def run(self, *command):
        return run(command, **self.popen_options).stdout.strip()

    def manage(self, *arguments):
        return self.run(self.python, "manage.py", *arguments)

    def append(self, path, text):
        with (self.folder / path).open("a") as file:
            file.write(f"\n{text}\n")

    def prepare(self):
        uv = [sys.executable, "-m", "uv"]
        self.run(*uv, "build", "--python", sys.executable, "--out-dir", "dist", ROOT)
        self.run(*uv, "venv", "--python", sys.executable, "venv")
        wheel = self.folder.glob("dist/*.whl")
        self.run(*uv, "pip", "install", "--python", self.python, *wheel, "daphne")
        self.run("venv/bin/django-admin", "startproject", "mysite", ".")

        self.append("mysite/settings.py", 'INSTALLED_APPS += ["mcp_resources"]')
        self.append("mysite/urls.py", "from django.urls import include")
        self.append("mysite/urls.py", 'urlpatterns += [path("", include("mcp_resources.urls"))]')
        asgi = self.folder / "mysite/asgi.py"
        asgi.write_text(asgi.read_text().replace("django.core.asgi", "mcp_resources.asgi"))

        self.manage("startapp", "notes")
        self.append("mysite/settings.py", 'INSTALLED_APPS += ["notes"]')
        self.append("notes/models.py", MODELS)
        self.append("notes/mcp.py", DECLARATIONS)
        self.manage("makemigrations", "notes")
        self.manage("migrate")
        self.manage("shell", "--command", ROWS)

    def command(self):
        address = ["--bind", "127.0.0.1", "--port", self.port]
        return [self.python, "-m", "daphne", *address, "mysite.asgi:application"]


async def test_two_users_read_and_hear_only_their_own_rows(tmp_path):
    hers, his = "django://notes/note/1", "django://notes/note/2"
    with NewSite(tmp_path) as site:
        origin = site.run(site.python, "-c", "import mcp_resources as m; print(m.__file__)")
        assert origin.startswith(str(tmp_path))
        url = f"http://127.0.0.1:{site.port}/mcp"
        async with (
            mcp_client(url, site.manage("mcp_token", "alice")) as alice,
            mcp_client(url, site.manage("mcp_token", "bob")) as bob,
        ):
            for client, own, other in ((alice, hers, his), (bob, his, hers)):
                listed = {one.uri for one in (await client.list_resources()).resources}
                assert listed == {"django://notes/note", own}
                with pytest.raises(MCPError, match="not found"):
                    await client.read_resource(other)

            async with alice.listen(resource_subscriptions=[hers, his]) as events:
                assert events.honored.resource_subscriptions == [hers]
                for client in (bob, alice):
                    await client.call_tool("rename", {"title": "Renamed"})
                with anyio.fail_after(20):
                    assert await anext(events) == ResourceUpdated(uri=hers)
            [contents] = (await alice.read_resource(hers)).contents
            assert json.loads(contents.text)["title"] == "Renamed"
        assert "Traceback" not in site.log
