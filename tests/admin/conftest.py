from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User

from tests.admin.pages import Visitor
from tests.admin.testapp.models import Book, Diary, Receipt, Shelf


@pytest.fixture
def library(db, registry):
    alice = User.objects.create_user("alice", "alice@example.com")
    bob = User.objects.create_user("bob")
    shelf = Shelf.objects.create(name="Poetry", keeper=bob)
    odes = Book.objects.create(
        title="Odes", status="out", shelf=shelf, owner=alice, margin=7, isbn="1", signed=True
    )
    Book.objects.create(title="Sketches", status="draft", shelf=shelf, owner=alice, isbn="")
    Book.objects.create(
        title="Fables", status="out", shelf=shelf, owner=bob, price=25, released="2026-03-05"
    )
    Diary.objects.create(text="Alice's secret", owner=alice)
    Receipt.objects.create(book=odes, amount=99)
    return SimpleNamespace(alice=alice, bob=bob, shelf=shelf, odes=odes)


@pytest.fixture
def root(library):
    return Visitor(User.objects.create_superuser("root"))
