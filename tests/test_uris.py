import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AnyUrl

from mcp_resources import uris
from mcp_resources.uris import Template

keys = st.text() | st.text("~.%/,a")


@given(keys)
def test_a_key_survives_a_url_parser(key):
    address = uris.parse(str(AnyUrl(f"django://a/b/{uris.escape(key)}")))
    _, _, text = address.path.split("/")
    assert uris.unescape(text) == key


@pytest.mark.parametrize(
    ("key", "text"),
    [("a b/é", "a%20b%2F%C3%A9"), ("", "~"), ("..", "~.."), ("~a", "~~a"), ("a~-._", "a~-._")],
)
def test_keys_are_expanded_as_rfc_6570_says(key, text):
    assert uris.escape(key) == text


@given(keys, keys, st.sampled_from(["x://h/{a}/{b}", "x://h/{a}-{b}.json", "x://{a}/{b}"]))
def test_an_expanded_template_matches_its_values(a, b, text):
    template = Template(text)
    uri = template.expand({"a": a, "b": b})
    assert uri or text != "x://h/{a}/{b}"
    if uri:
        found = template.match(uris.parse(str(AnyUrl(uri))))
        assert [uris.unguarded(found[name]) for name in "ab"] == [a, b]


@pytest.mark.parametrize(
    "text",
    ["notes", "x://", "X://a", "x://a b", "x://{a}{b}", "x://{a}/{a}", "x://{+a}/b", "x://{a*}"],
)
def test_templates_that_cannot_be_matched_back(text):
    with pytest.raises(ValueError, match=r"must|twice|separator"):
        Template(text)


@pytest.mark.parametrize(
    ("one", "two", "expected"),
    [
        ("x://a/{k}", "x://a/{j}", True),
        ("x://a/{k}", "x://A/new", True),
        ("x://{k}/b", "x://a/{k}", True),
        ("x://a/{+p}", "x://a/b/{k}", True),
        ("x://a/{k}.json", "x://a/n-{k}", True),
        ("x://a{?q}", "x://a", True),
        ("x://a/{k}", "y://a/{k}", False),
        ("x://a/{k}", "x://b/{k}", False),
        ("x://a/{k}", "x://a/{k}/b", False),
        ("x://a/{+p}", "x://a", False),
        ("x://a/{k}.json", "x://a/{k}.md", False),
    ],
)
def test_overlaps(one, two, expected):
    assert Template(one).overlaps(Template(two)) is expected
    assert Template(two).overlaps(Template(one)) is expected


def test_matching_does_not_backtrack():
    assert Template("x://{a}-{b}-{c}-{d}-{e}!").match(uris.parse("x://" + "-" * 8000)) is None
