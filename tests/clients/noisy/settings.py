"""The demo, with an app that prints, stalls and answers at length."""

import json
import os

from project import settings as demo
from project.settings import *  # noqa: F403

INSTALLED_APPS = [*demo.INSTALLED_APPS, "tests.clients.noisy"]
ALLOWED_HOSTS = ["127.0.0.1", ".test"]
MCP_RESOURCES = demo.MCP_RESOURCES | json.loads(os.environ.get("MCP_RESOURCES", "{}"))

print(os.environ.get("PRINT_IN_SETTINGS", ""), end="")
