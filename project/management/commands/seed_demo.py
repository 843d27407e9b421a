from django.contrib.auth.models import User
from django.core.management.base import BaseCommand
from django.db import transaction

from mcp_resources.models import Token
from project.seed import USERS, seed

WELCOME = """
Site      {url}/
Admin     {url}/admin/
Connect   {url}/mcp/connect/
MCP       {url}/mcp

Logins (the password is the same as the name):
{logins}

A new token for alice:
  {secret}

Connect Claude Code as alice:
  claude mcp add --transport http fernhill {url}/mcp --header "Authorization: Bearer {secret}"
"""


class Command(BaseCommand):
    help = "Fill an empty demo site with users and content. A later run keeps your changes."

    def add_arguments(self, parser):
        parser.add_argument("--url", help="Also print how to use the demo at this address.")

    @transaction.atomic
    def handle(self, *args, url, **options):
        if not User.objects.filter(username__in=USERS).exists():
            seed()
        if url:
            _, secret = Token.objects.issue(User.objects.get(username="alice"), name="demo")
            logins = "\n".join(f"  {name:8}{role}" for name, role in USERS.items())
            self.stdout.write(WELCOME.format(url=url.rstrip("/"), logins=logins, secret=secret))
