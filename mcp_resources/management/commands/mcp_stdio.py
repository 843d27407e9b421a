import asyncio
from typing import Any

from django.core.exceptions import DisallowedHost
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connections
from django.http import HttpRequest

from mcp_resources import pipes
from mcp_resources.management.users import find_user
from mcp_resources.protocol.errors import Refusal
from mcp_resources.serving.local import LocalCaller
from mcp_resources.stdio import StdioServer


class Command(BaseCommand):
    help = "Serve MCP on standard input and output, as one user."
    requires_system_checks = ()  # They run below, once stdout is safe from what they import.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--user", required=True, help="The username to act as.")
        parser.add_argument("--host", help="The host that the site's middleware should see.")

    def handle(self, *args: Any, **options: Any) -> None:
        source, channel = pipes.claim()
        self.check()
        if options["host"]:
            _check_host(options["host"])
        caller = LocalCaller(find_user(options["user"]).pk, options["host"])
        try:
            caller.run(lambda request: None)
        except Refusal as refusal:
            raise CommandError(f"{refusal.message} Check --user and --host.") from None
        connections.close_all()
        asyncio.run(StdioServer(caller).serve(source, channel))


def _check_host(typed: str) -> None:
    """Or each call would be logged, and mailed to the site's admins, as an attack."""
    request = HttpRequest()
    request.META["HTTP_HOST"] = typed.strip().rstrip("/").rpartition("://")[2]
    try:
        request.get_host()
    except DisallowedHost:
        raise CommandError(f"--host {typed!r} is not among the site's ALLOWED_HOSTS.") from None
