"""Another process of the site. The arguments name a job, whose result is printed as JSON."""

import json
import secrets
import sys
from datetime import timedelta

import django

django.setup()

from django.contrib.auth.models import User  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection, transaction  # noqa: E402
from django.test import Client  # noqa: E402
from django.utils import timezone  # noqa: E402
from oauth2_provider.models import AccessToken, Application  # noqa: E402

from benchmarks.site.wide.models import Counter  # noqa: E402
from benchmarks.site.wide.seed import seed  # noqa: E402
from mcp_resources.models import Token  # noqa: E402


def migrate() -> None:
    # Our main app has no migrations, and its tables point at the users'.
    call_command("migrate", verbosity=0)
    call_command("migrate", run_syncdb=True, verbosity=0)


def session(user: User) -> str:
    client = Client()
    client.force_login(user)
    return client.cookies["sessionid"].value


def fill(size: str, *audiences: str) -> dict[str, str]:
    """Seed the database, and return credentials of each kind."""
    with transaction.atomic():
        seed(int(size))
    caller, oauth = User.objects.get(pk=1), secrets.token_urlsafe()
    AccessToken.objects.create(
        user=caller,
        application=Application.objects.create(name="Assistant", client_type="public"),
        token=oauth,
        scope="mcp",
        resource=list(audiences),
        expires=timezone.now() + timedelta(days=1),
    )
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE" if connection.vendor == "postgresql" else "ANALYZE")
    return {
        "token": Token.objects.issue(caller, name="Benchmark")[1],
        "oauth": oauth,
        "session": session(caller),
        "superuser": session(User.objects.get(pk=2)),
    }


def bump() -> None:
    """Bump the counter that each line of input names, and print its value."""
    for line in sys.stdin:
        print(Counter.bump(int(line)), flush=True)


name, *arguments = sys.argv[1:]
print(json.dumps({job.__name__: job for job in (migrate, fill, bump)}[name](*arguments)))
