import pytest
from django.contrib.auth.models import Group

from mcp_resources import prompt
from mcp_resources.models import Prompt
from mcp_resources.policies import SignedIn
from mcp_resources.testing import CallError, Client
from tests.admin.pages import Visitor, expose, staff

PROMPTS = "/admin/mcp_resources/prompt/"


def names(user):
    return [entry["name"] for entry in Client(user).call("prompts/list")["prompts"]]


def test_a_prompt_is_written_without_json_and_embeds_as_its_caller(root, library):
    expose("picker.book", ["title"], "owner", policy_argument="owner")
    page = root.get(f"{PROMPTS}add/").submit(
        name="Blurb",
        text='Write a { Tone } blurb.\r\nAnswer as {"blurb": 1}.',
        arguments=[
            {"name": "{tone}", "description": "How it sounds", "required": "on"},
            {"name": "book", "resource": "on"},
        ],
    )
    assert page.saved
    alice, bob = Client(library.alice), Client(library.bob)
    [entry] = alice.call("prompts/list")["prompts"]
    assert entry["arguments"][0] == {
        "name": "tone",
        "required": True,
        "description": "How it sounds",
    }
    arguments = {"tone": "{book}", "book": f"django://picker/book/{library.odes.pk}"}
    row, text = alice.call("prompts/get", name="blurb", arguments=arguments)["messages"]
    assert "Odes" in row["content"]["resource"]["text"]
    assert text["content"]["text"] == 'Write a {book} blurb.\nAnswer as {"blurb": 1}.'
    with pytest.raises(CallError, match="not found"):
        bob.call("prompts/get", name="blurb", arguments=arguments)

    page = root.get(f"{PROMPTS}blurb/change/")
    assert page.submit(name="copy", audience="staff", **{"arguments-1-DELETE": "on"}).saved
    history = root.get(f"{PROMPTS}blurb/history/").text()
    assert "Audience: from “Any signed-in user” to “Staff”" in history
    assert "Arguments: from “tone, book” to “tone”" in history
    assert (names(root.user), names(library.alice)) == (["blurb"], [])


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"text": "Hello {who}"}, "{who} is not one of the arguments"),
        ({"arguments": [{"name": "who"}]}, "{who} is never used"),
        ({"arguments": [{"name": "a"}, {"name": "A"}]}, "same name"),
        ({"arguments": [{"name": "two words"}]}, "Name it with a letter"),
        ({"arguments": [{"description": "Nameless"}]}, "Name it with a letter"),
        ({"audience": "group"}, "Choose the group"),
        ({"audience": "group", "group": "Nobody"}, "valid choice"),
        ({"name": "In_Code"}, "is taken"),
    ],
)
def test_mistakes(root, changes, error):
    @prompt(policy=SignedIn())
    def in_code(request):
        return "Hello"

    page = root.get(f"{PROMPTS}add/").submit(**{"name": "hello", "text": "Hello"} | changes)
    assert error in page.errors
    assert not Prompt.objects.exists()


@pytest.mark.parametrize("name", ["class", "request", "self"])
def test_an_argument_may_have_any_name(root, name):
    page = root.get(f"{PROMPTS}add/")
    assert page.submit(name="echo", text=f"{{{name}}}", arguments=[{"name": name}]).saved
    result = Client(root.user).call("prompts/get", name="echo", arguments={name: "Hi"})
    assert result["messages"][0]["content"]["text"] == "Hi"


def test_a_group_is_the_audience_until_it_is_gone(root, library):
    group = Group.objects.create(name="Reviewers")
    library.bob.groups.add(group)
    page = root.get(f"{PROMPTS}add/")
    assert page.submit(name="hi", text="Hi", audience="group", group="Reviewers").saved
    assert (names(library.alice), names(library.bob)) == ([], ["hi"])
    group.delete()
    assert names(library.bob) == []
    assert "The group “Reviewers” is gone" in root.get(PROMPTS).text()


def test_public_asks_first_and_again_for_new_words(root):
    page = root.get(f"{PROMPTS}add/").submit(name="hi", text="Hi\nthere", audience="public")
    assert not (page.errors or Prompt.objects.exists())
    assert page.confirm().saved
    page = root.get(f"{PROMPTS}hi/change/")
    assert page.submit().saved
    assert page.submit(text="Something internal").offered("confirm_public")


def test_a_damaged_prompt_needs_attention_and_can_be_repaired(root):
    Prompt.objects.create(name="odd", text="Hi", arguments={"a": 1})
    assert "damaged" in root.get(PROMPTS).text()
    assert names(root.user) == []
    assert root.get(f"{PROMPTS}odd/change/").submit().saved
    assert names(root.user) == ["odd"]


def test_prompts_need_their_own_permission(library):
    Prompt.objects.create(name="hi", text="Hi {who}", arguments=[{"name": "who"}])
    assert Visitor(staff("dana", "change_exposure")).get(PROMPTS).status == 403
    page = Visitor(staff("vera", "view_prompt")).get(f"{PROMPTS}hi/change/")
    assert page.offered("arguments-0-name") == ["who"]
    assert page.submit().status == 403


def test_a_delegate_is_offered_only_groups_that_they_know_of(library):
    writer = staff("will", "add_prompt")
    writer.groups.create(name="Writers")
    Group.objects.create(name="Layoffs")
    assert Visitor(writer).get(f"{PROMPTS}add/").offered("group") == ["Writers"]
