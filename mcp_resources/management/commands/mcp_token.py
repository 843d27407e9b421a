from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from mcp_resources.catalog.current import current
from mcp_resources.management.users import find_user
from mcp_resources.models import Token

_MAX_DAYS = 36500


class Command(BaseCommand):
    help = "Create a bearer token for a user and print it. It cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--name", default="Command line", help="What the token is for.")
        parser.add_argument("--days", type=int, help="Its lifetime. Default: TOKEN_DAYS (90).")
        parser.add_argument(
            "--family", action="append", help="Limit it to this family. May be repeated."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        user, name, days = find_user(options["username"]), options["name"].strip(), options["days"]
        if days is not None and not 0 < days <= _MAX_DAYS:
            raise CommandError(f"--days must be from 1 to {_MAX_DAYS}.")
        if not 0 < len(name) <= 100:
            raise CommandError("--name must have 1 to 100 characters.")
        families = options["family"] and [one.strip().lower() for one in options["family"]]
        if unknown := families and set(families).difference(current().families):
            known = ", ".join(current().families)
            raise CommandError(f"There is no family {min(unknown)!r}. The families are: {known}.")
        _, secret = Token.objects.issue(user, name=name, days=days, families=families)
        self.stdout.write(secret)
