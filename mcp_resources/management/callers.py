"""``--user`` and ``--host``, for the commands that act as someone."""

from typing import Any

from django.core.exceptions import DisallowedHost
from django.core.management import CommandError, CommandParser
from django.http import HttpRequest

from mcp_resources.management.users import find_user
from mcp_resources.serving.local import LocalCaller


def add_caller_arguments(parser: CommandParser) -> None:
    parser.add_argument("--user", required=True, help="The username or email address to act as.")
    parser.add_argument("--host", help="The host that the site's middleware should see.")


def caller_from(options: dict[str, Any]) -> LocalCaller:
    if options["host"]:
        _check_host(options["host"])
    return LocalCaller(find_user(options["user"]).pk, options["host"])


def _check_host(typed: str) -> None:
    """Or each call would be logged, and mailed to the site's admins, as an attack."""
    request = HttpRequest()
    request.META["HTTP_HOST"] = typed.strip().rstrip("/").rpartition("://")[2]
    try:
        request.get_host()
    except DisallowedHost:
        raise CommandError(f"--host {typed!r} is not among the site's ALLOWED_HOSTS.") from None
