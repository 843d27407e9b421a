import pytest
from django.contrib.auth.models import Permission

from mcp_resources import prompt, tool
from mcp_resources.models import Prompt
from mcp_resources.policies import ModelPermission
from mcp_resources.testing import Client
from tests.changes.streams import Stream, modern, send
from tests.changes.test_hub import port  # noqa: F401


@pytest.mark.django_db(transaction=True, databases="__all__")
def test_a_caller_hears_when_their_own_tools_or_prompts_change(port, django_user_model):  # noqa: F811
    tool(policy=ModelPermission("tools.change_item"), name="edit")(lambda request: None)
    prompt(policy=ModelPermission("tools.add_item"), name="draft")(lambda request: "")
    alice = django_user_model.objects.create_user("alice")
    wanted = {"toolsListChanged": True, "promptsListChanged": True}
    request = modern(Client(alice).headers, "subscriptions/listen", notifications=wanted)

    def grant(codename):
        found = Permission.objects.get(content_type__app_label="tools", codename=codename)
        alice.user_permissions.add(found)

    with Stream(send(port, *request)) as stream:
        assert stream.message()["params"]["notifications"] == wanted
        for change, changed in [
            (lambda: Prompt.objects.create(name="hello", text="Hello."), "prompts"),
            (lambda: grant("change_item"), "tools"),
            (lambda: grant("add_item"), "prompts"),
            (alice.user_permissions.filter(codename="change_item").delete, "tools"),
        ]:
            Prompt.objects.update_or_create(name="unseen", defaults={"audience": "staff"})
            change()
            assert stream.message()["method"] == f"notifications/{changed}/list_changed"
