from uuid import uuid4

from django.contrib.auth.models import User

from mcp_resources.models import Token
from tests.changes.testapp.models import Beat, Note


def uri(row):
    return f"django://changes/{row._meta.model_name}/{row.pk}"


class World:
    """A new Alice with a token and a note, and a new Bob, so that tests can share a site."""

    def __init__(self):
        self.alice, self.bob = (User.objects.create(username=uuid4().hex) for _ in range(2))
        self.token, self.secret = Token.objects.issue(self.alice, name="test")
        self.note = self.make(Note)
        self.beat = self.make(Beat)

    def make(self, model, **values):
        return model.objects.create(**{"owner": self.alice, **values})

    def describe(self):
        return {
            "user": self.alice.pk,
            "headers": {"Authorization": f"Bearer {self.secret}"},
            "note": uri(self.note),
            "key": self.note.pk,
            # One for each way that a hint travels: by its row, and by its table.
            "sentinels": [uri(self.beat), "test://beats"],
        }

    def follow(self, *things, **headers):
        uris = [thing if isinstance(thing, str) else uri(thing) for thing in things]
        found = self.describe()
        return found | {"uris": uris, "headers": found["headers"] | headers}
