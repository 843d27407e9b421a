import threading
from contextvars import ContextVar
from types import SimpleNamespace

import pytest
from asgiref.local import Local
from django.utils import timezone, translation

from mcp_resources.reading import tenancy
from tests.policies.testapp.models import Shelf

on_thread, in_task, variable, by_thread = threading.local(), Local(), ContextVar("school"), {}


class Holder:
    kept = threading.local()


def imports_it():
    from tests.policies.testapp.tenancy import _local

    return getattr(_local, "school", None)


@pytest.mark.parametrize(
    ("find", "asks_context"),
    [
        (lambda: getattr(on_thread, "school", None), True),
        (lambda: getattr(in_task, "school", None), True),
        (imports_it, True),
        (lambda: variable.get(None), True),
        (lambda: getattr(Holder.kept, "school", None), True),
        (lambda: by_thread.get(threading.current_thread()), True),
        (lambda: translation.get_language(), False),
        (lambda: timezone.localdate(), False),
        (lambda: "open", False),
    ],
)
def test_a_manager_that_looks_where_middleware_keeps_a_tenant_is_noticed(find, asks_context):
    manager = SimpleNamespace(all=lambda: Shelf.objects.filter(state=str(find())))
    found = tenancy._outside_requests(type("Model", (), {"_default_manager": manager}))
    assert "perms_shelf" in found.sql
    assert found.asks_context is asks_context
