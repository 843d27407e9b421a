"""What a test can have one of the site's processes do. Arguments and results are JSON."""

import multiprocessing
from datetime import timedelta

from django import test
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.db import connections, transaction
from django.db.models import F
from django.utils import timezone

from mcp_resources import notify_changed
from mcp_resources.models import Token
from tests.changes.site.scenes import SCENES
from tests.changes.site.world import World, uri
from tests.changes.testapp.models import Beat, Note, Vault

ACTIONS = {}
_playing = {}


def action(function):
    ACTIONS[function.__name__] = function
    return function


@action
def world():
    return World().describe()


@action
def step(name):
    """A scene's next step, or None after its last."""
    if name not in _playing:
        _playing[name] = SCENES[name](World())
    try:
        found = next(_playing[name], None)
    except Exception:
        del _playing[name]
        raise
    if found is None:
        del _playing[name]
    if isinstance(found, list):
        return [one if isinstance(one, str) else uri(one) for one in found]
    return found


@action
def beat(sentinel):
    Beat.objects.filter(pk=sentinel.rpartition("/")[2]).update(count=F("count") + 1)


@action
def rename(key, title):
    note = Note.objects.get(pk=key)
    note.title = title
    note.save()


@action
def rename_by_table(user, title):
    Note.objects.filter(owner=user).update(title=title)


@action
def give(key, user):
    Note.objects.filter(pk=key).update(owner=user)


@action
def rename_in_a_fork(key, title):
    connections.close_all()
    child = multiprocessing.get_context("fork").Process(target=rename, args=(key, title))
    child.start()
    child.join()
    return child.exitcode


@action
def save_many(key, count):
    note = Note.objects.get(pk=key)
    with transaction.atomic():
        for number in range(count):
            note.title = f"Save {number}"
            note.save(update_fields=["title"])


@action
def fill_vault(key, value):
    row = Vault.objects.create(key=key, value="")
    row.value = value
    row.save()
    row.delete()


@action
def set_outside(key, value, changed):
    cache.set(key, value)
    notify_changed(changed)


@action
def revoke(user):
    Token.objects.get(user=user).revoke()


@action
def expire(user, seconds):
    Token.objects.filter(user=user).update(expires_at=timezone.now() + timedelta(seconds=seconds))


@action
def deactivate(user):
    User.objects.filter(pk=user).update(is_active=False)


@action
def change_password(user):
    User.objects.filter(pk=user).update(password="another")


@action
def sign_in(user):
    browser = test.Client()
    browser.force_login(User.objects.get(pk=user))
    return browser.session.session_key


@action
def sign_out(key):
    Session.objects.get(pk=key).delete()


@action
def session(key):
    return [str(row) for row in Session.objects.filter(pk=key).values()]
