"""Real migrations, in a site that has no admin."""

import json

import pytest

from tests.harness import manage

pytestmark = pytest.mark.e2e

SETTINGS = """
from pathlib import Path
SECRET_KEY = "test"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "mcp_resources", "club"]
FILE = Path(__file__).parent / "db.sqlite3"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": FILE}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
"""

KEPT = """
from django.db import models
class Team(models.Model):
    name = models.TextField(default="")
class Person(models.Model):
    name = models.TextField(default="")
"""
DROPPED = """
    note = models.TextField(default="")
    active = models.BooleanField(default=True)
    user = models.ForeignKey("auth.User", models.CASCADE, null=True)
    team = models.ForeignKey(Team, models.CASCADE, null=True)
class Event(models.Model):
    name = models.TextField(default="")
"""
CHILD = """
class Coach(Person):
    pass
"""

EXPOSE = """
import mcp_resources.admin
from mcp_resources.models import Exposure
for name, model, options in [
    ("field", "person", {"fields": ["name", "note"]}),
    ("inherited", "coach", {"fields": ["name", "note"]}),
    ("reverse", "team", {"fields": ["name", "person_set"]}),
    ("condition", "person", {"conditions": [{"field": "active", "op": "eq", "value": True}]}),
    ("owner", "person", {"policy": "owner", "policy_argument": "user"}),
    ("model", "event", {}),
    ("untouched", "person", {}),
    ("damaged", "person", {"fields": 7, "conditions": ["x"], "dropped_fields": "x"}),
]:
    defaults = {"model": f"club.{model}", "fields": ["name"], "policy": "signed_in"}
    Exposure(name=f"club.{name}", **defaults | options).save()
"""
SERVED = """
import json
from mcp_resources.catalog.current import current
print(json.dumps({name: list(family.fields) for name, family in current().families.items()}))
"""
LEFT = {f"club.{name}": ["name"] for name in ("field", "inherited", "reverse", "untouched")}


class Site:
    def __init__(self, folder):
        self.folder = folder
        (folder / "club").mkdir()
        (folder / "club" / "__init__.py").touch()
        (folder / "club_settings.py").write_text(SETTINGS)

    def run(self, *arguments):
        env = {"PYTHONPATH": self.folder}
        return manage(*arguments, settings="club_settings", env=env).stdout

    def shell(self, code):
        return self.run("shell", "--no-imports", "--command", code)

    def write(self, models):
        (self.folder / "club" / "models.py").write_text(models)
        self.run("makemigrations", "club", "--no-input")

    def served(self):
        return json.loads(self.shell(SERVED))


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    site.write(KEPT + DROPPED + CHILD)
    site.run("migrate")
    site.shell(EXPOSE)
    return site


def test_a_name_that_a_later_release_reuses_is_not_exposed(site):
    served = site.served()
    assert (len(served), served["club.reverse"]) == (7, ["name", "person_set"])
    for models in (KEPT + CHILD, KEPT + DROPPED + CHILD):
        site.write(models)
        site.run("migrate")
        assert site.served() == LEFT


def test_nor_within_one_run_or_after_going_backwards(site):
    site.write(KEPT + CHILD)
    site.write(KEPT + DROPPED + CHILD)
    site.run("migrate")
    assert site.served() == LEFT

    site.shell(EXPOSE)
    site.run("migrate", "club", "0002")
    site.run("migrate")
    assert site.served() == LEFT
