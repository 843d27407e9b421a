import os
import subprocess
import sys
import time
from pathlib import Path

from mcp_resources import notify_changed, notify_tools_changed, resource, tool
from mcp_resources.policies import Policy, SignedIn

print(os.environ.get("PRINT_ON_IMPORT", ""), end="")

counts = {"a": 0, "b": 0}


class OnceBumped(Policy):
    def has_access(self, request, model):
        return any(counts.values())


@resource("test://count/{name}", policy=SignedIn())
def count(request, name: str):
    return str(counts[name])


@resource("test://host", policy=SignedIn())
def host(request):
    return request.build_absolute_uri("/")


@resource("test://large", policy=SignedIn())
def large(request):
    return "x" * 4_000_000


@resource("test://wait/{+folder}", policy=SignedIn())
def wait(request, folder: str):
    Path(folder, "started").touch()
    deadline = time.monotonic() + 30
    while not Path(folder, "go").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return "Waited."


@tool(policy=SignedIn())
def bump(request, name: str):
    """Changes a count, and the first time also the list of tools."""
    counts[name] += 1
    notify_changed(f"test://count/{name}")
    notify_tools_changed()


@tool(policy=OnceBumped())
def latecomer(request):
    """Appears after a bump."""


@tool(policy=SignedIn())
def shout(request):
    """Writes to stdout in three ways, and reads stdin."""
    print("by print")
    os.write(1, b"by descriptor\n")
    subprocess.run([sys.executable, "-c", "print('by a child')"], check=True)
    return {"read": sys.stdin.read()}
