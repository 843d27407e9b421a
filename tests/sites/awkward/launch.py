import json

from tests.harness import Server

SEED = """
from mcp_resources.models import Token
from tests.sites.awkward.models import Member, Memo
for key, name in enumerate(["ann", "ben"], 1):
    member = Member.objects.create(email=f"{name}@example.com")
    Memo.objects.create(pk=key, owner=member, text=f"For {name}")
    print(Token.objects.issue(member, name="Test")[1])
"""


def awkward_site(databases, kind="daphne", app="tuned", env=None, **options):
    return Server(
        kind,
        settings="tests.sites.awkward.settings",
        app=f"tests.sites.awkward.servers:{app}",
        env={"DATABASES": json.dumps(databases, default=str), **(env or {})},
        **options,
    )


def seed(site):
    """Ann's token and Ben's. Ann owns memo 1, and Ben memo 2."""
    site.manage("migrate")
    return site.shell(SEED).split()
