"""The demo as a web site, and its seed."""

import re

import httpx
import pytest

DRAFT = ["/articles/garlic-through-the-winter/", "/media/covers/thistle.png"]


@pytest.fixture
def browser(demo):
    with httpx.Client(base_url=demo.url, trust_env=False, timeout=30) as client:
        yield client


def sign_in(browser, username):
    browser.get("/accounts/login/")
    form = {"username": username, "password": username}
    response = browser.post(
        "/accounts/login/", data=form, headers={"X-CSRFToken": browser.cookies["csrftoken"]}
    )
    assert response.status_code == 302


def test_anyone_reads_published_articles(browser):
    home = browser.get("/").text
    assert "Saving bean seed" in home
    assert "Garlic" not in home
    assert "until they rattle" in browser.get("/articles/saving-bean-seed/").text
    assert browser.get("/media/covers/goldenrod.png").headers["Content-Type"] == "image/png"
    assert browser.get("/static/admin/css/base.css").status_code == 200


@pytest.mark.parametrize(
    ("username", "status"), [(None, 404), ("bob", 404), ("alice", 200), ("editor", 200)]
)
def test_a_draft_and_its_cover_are_for_the_author_and_editors(browser, username, status):
    if username:
        sign_in(browser, username)
    assert [browser.get(path).status_code for path in DRAFT] == [status, status]


def test_every_model_opens_in_the_admin(browser):
    sign_in(browser, "admin")
    lists = set(re.findall(r'"(/admin/(?:blog|shop|notes)/\w+/)"', browser.get("/admin/").text))
    assert len(lists) == 8
    for path in lists:
        assert browser.get(path).status_code == 200
        assert browser.get(f"{path}1/change/").status_code == 200


def test_seeding_again_changes_nothing_and_says_how_to_connect(demo):
    dump = ("dumpdata", "auth.user", "blog", "shop", "notes", "mcp_resources.exposure")
    before = demo.manage(*dump).stdout
    welcome = demo.manage("seed_demo", "--url", demo.url).stdout
    assert demo.manage(*dump).stdout == before
    assert f"claude mcp add --transport http fernhill {demo.mcp_url} --header" in welcome
