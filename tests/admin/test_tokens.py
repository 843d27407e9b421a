import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission, User

from mcp_resources import testing
from mcp_resources.models import Token

LIST = "/admin/mcp_resources/token/"


@pytest.fixture
def assistant(db, registry):
    return testing.Client(User.objects.create_user("alice"))


@pytest.fixture
def staff(db, client):
    def sign_in(*codenames):
        user = User.objects.create_user("staff", is_staff=True)
        user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        client.force_login(user)
        return client

    return sign_in


def revoke(browser, token):
    return browser.post(LIST, {"action": "revoke", "_selected_action": token.pk}, follow=True)


def test_staff_revoke_a_token(staff, assistant):
    browser = staff("revoke_token")
    assert "1 token was revoked" in revoke(browser, assistant.token).text
    assert assistant.post("resources/list").status_code == 401
    assert LogEntry.objects.get().change_message == "Revoked."
    assert "Test client" not in browser.get(LIST, {"active": "yes"}).text
    assert "Test client" in browser.get(LIST, {"active": "no", "q": "ALICE"}).text


def test_viewing_does_not_allow_revoking(staff, assistant):
    assert "Test client" in revoke(staff("view_token"), assistant.token).text
    assert assistant.post("resources/list").status_code == 200


def test_not_even_a_superuser_reads_makes_edits_or_deletes_one(admin_client, assistant):
    detail = f"{LIST}{assistant.token.pk}/"
    for page in (LIST, f"{detail}change/"):
        text = admin_client.get(page).text
        assert "alice" in text
        assert assistant.token.digest not in text
        assert "/delete/" not in text
        assert "delete_selected" not in text
    for page in (f"{LIST}add/", f"{detail}change/", f"{detail}delete/"):
        assert admin_client.post(page, {"post": "yes"}).status_code == 403


@pytest.mark.parametrize("in_bulk", [False, True])
def test_staff_with_no_token_permission_still_delete_a_user(staff, assistant, in_bulk):
    browser, key = staff("view_user", "delete_user"), assistant.token.user_id
    assert LIST not in browser.get("/admin/").text
    assert browser.get(LIST).status_code == 403
    if in_bulk:
        form = {"action": "delete_selected", "_selected_action": key, "post": "yes"}
        browser.post("/admin/auth/user/", form)
    else:
        browser.post(f"/admin/auth/user/{key}/delete/", {"post": "yes"})
    assert not User.objects.filter(pk=key).exists()
    assert not Token.objects.exists()
