"""``mcp_stdio`` for a site that prints before its apps load, as from its settings."""

import sys

from django.core.management import execute_from_command_line

from mcp_resources import pipes

if __name__ == "__main__":
    pipes.claim()
    execute_from_command_line(["mcp_resources", "mcp_stdio", *sys.argv[1:]])
