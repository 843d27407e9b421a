import asyncio
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connections

from mcp_resources import pipes
from mcp_resources.management.callers import add_caller_arguments, caller_from
from mcp_resources.protocol.errors import Refusal
from mcp_resources.stdio import StdioServer


class Command(BaseCommand):
    help = "Serve MCP on standard input and output, as one user."
    requires_system_checks = ()  # They run below, once stdout is safe from what they import.

    def add_arguments(self, parser: CommandParser) -> None:
        add_caller_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        source, channel = pipes.claim()
        self.check()
        caller = caller_from(options)
        try:
            caller.run(lambda request: None)
        except Refusal as refusal:
            raise CommandError(f"{refusal.message} Check --user and --host.") from None
        connections.close_all()
        asyncio.run(StdioServer(caller).serve(source, channel))
