"""``SameAsAdmin``, held to what the real admin's pages show."""

from types import ModuleType

import pytest
from django import forms, test
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.db.models import Count
from django.urls import include, path

from mcp_resources.models import Exposure
from mcp_resources.policies import SameAsAdmin, SignedIn
from mcp_resources.testing import Client
from tests.policies.kit import expose, person, refusal, seen
from tests.policies.testapp.models import Folder, Note, NoteProxy, Tag

TEXTS = ["title", "secret", "state"]


@pytest.fixture
def site():
    return admin.AdminSite(name="office")


@pytest.fixture
def clerk(db):
    return person("clerk", "view_note", "view_folder", "view_tag", is_staff=True)


class Plain(admin.ModelAdmin):
    list_display = ["pk"]


class Listed(Plain):
    fields = ["title"]
    list_display = ["pk", "state"]


class Sets(Plain):
    fieldsets = [(None, {"fields": [("title", "state")]})]


class Excluding(Plain):
    exclude = ["secret"]


class ReadOnly(Plain):
    exclude = ["secret", "state"]
    readonly_fields = ["state"]


class WithForm(Plain):
    class form(forms.ModelForm):
        class Meta:
            exclude = ["secret"]


class OwnRows(Plain):
    def get_queryset(self, request):
        return super().get_queryset(request).filter(owner=request.user)


class Vetoing(Plain):
    def has_view_permission(self, request, obj=None):
        return super().has_view_permission(request, obj) and (obj is None or obj.rank)

    def has_change_permission(self, request, obj=None):
        return False


class Annotating(Vetoing):
    def get_queryset(self, request):
        return super().get_queryset(request).annotate(n=Count("members"))

    def has_view_permission(self, request, obj=None):
        return obj is None or obj.n == 0 < obj.rank


class OwnGate(Plain):
    def has_view_or_change_permission(self, request, obj=None):
        return super().has_view_or_change_permission(request, obj) and (obj is None or obj.rank)


class OwnObject(Plain):
    def get_object(self, request, object_id, from_field=None):
        obj = super().get_object(request, object_id, from_field)
        return obj if obj.rank else None


class FieldsByRow(Plain):
    def get_fields(self, request, obj=None):
        return TEXTS if obj is None or obj.rank else ["title"]


class SetsByUser(Plain):
    def get_fieldsets(self, request, obj=None):
        return [(None, {"fields": TEXTS if request.user.is_superuser else ["title"]})]


class ExcludeByRow(Plain):
    def get_exclude(self, request, obj=None):
        return ["secret"] if obj and obj.owner != request.user else []


class ReadOnlyByRow(Excluding):
    def get_readonly_fields(self, request, obj=None):
        return ["secret"] if obj and obj.rank and request.user.is_superuser else []


class FormByRow(Plain):
    def get_form(self, request, obj=None, **kwargs):
        hidden = {"exclude": ["secret"]} if obj and not obj.rank else {}
        return super().get_form(request, obj, **kwargs | hidden)


class FormFieldByUser(Plain):
    def formfield_for_dbfield(self, db_field, request, **kwargs):
        if db_field.name == "secret" and not request.user.is_superuser:
            return None
        return super().formfield_for_dbfield(db_field, request, **kwargs)


def subclasses(kind):
    return [kind, *(found for child in kind.__subclasses__() for found in subclasses(child))]


@pytest.mark.parametrize("model_admin", subclasses(Plain))
def test_it_shows_what_the_admins_pages_show(model_admin, site, clerk, settings, monkeypatch):
    monkeypatch.setattr(Note, "__str__", lambda self: "A note")
    site.register(Note, model_admin)
    urls = settings.ROOT_URLCONF = ModuleType("urls")
    urls.urlpatterns = [path("office/", site.urls), path("", include("tests.urls"))]
    notes = [
        Note.objects.create(rank=rank, owner=owner, **{n: f"{n[:2]}~{i}" for n in TEXTS})
        for i, (rank, owner) in enumerate([(0, clerk), (1, None), (1, clerk)])
    ]
    uri = expose(Note, SameAsAdmin(site), TEXTS)
    users = [
        person("root", is_staff=True, is_superuser=True),  # First, in case anything is kept.
        clerk,
        person("editor", "change_note", is_staff=True),
        person("adder", "add_note", is_staff=True),
        person("outsider", "view_note"),
    ]
    opened = 0
    for user in users:
        browser, client = test.Client(), Client(user)
        browser.force_login(user)
        listing = browser.get("/office/perms/note/").content.decode()
        for note in notes:
            page = browser.get(f"/office/perms/note/{note.pk}/change/")
            assert client.can_read(f"{uri}/{note.pk}") == (page.status_code == 200)
            if page.status_code == 200:
                opened += 1
                html = page.content.decode() + listing
                shown = {n: getattr(note, n) for n in TEXTS if getattr(note, n) in html}
                assert client.read(f"{uri}/{note.pk}")["fields"] == shown
    assert opened >= 2


def test_a_model_that_is_not_registered_there_shows_nothing(site):
    Note.objects.create(title="note")
    site.register(Note)
    expose(Note, SameAsAdmin())
    expose(NoteProxy, SameAsAdmin(site))
    root = person("root", is_staff=True, is_superuser=True)
    assert seen(root, Note) == seen(root, NoteProxy) == []


def test_the_sites_own_gate_applies(site, clerk):
    Note.objects.create(title="note")
    site.register(Note)
    site.has_permission = lambda request: request.user.username == "guest"
    expose(Note, SameAsAdmin(site))
    assert seen(clerk, Note) == []
    assert seen(person("guest", "view_note"), Note) == ["note"]


def test_the_user_admin_shows_its_change_form_and_can_be_searched():
    """Asked with no row, it would give the add form."""
    person("alice", email="alice@example.com")
    fields = ["username", "email", "last_login"]
    Exposure.objects.create(
        name="auth.user", model="auth.user", fields=fields, search_fields=["email"]
    )
    client = Client(person("clerk", "view_user", is_staff=True))
    [found] = client.rows("django://auth/user?search=alice")
    assert list(found["fields"]) == fields
    assert seen(User.objects.get(username="alice"), User) == []


def test_a_field_that_some_rows_hide_cannot_be_queried(site, clerk):
    Note.objects.create(title="one", secret="needle", rank=0)
    Note.objects.create(title="two", secret="needle", rank=1)
    site.register(Note, FieldsByRow)
    uri = expose(Note, SameAsAdmin(site), TEXTS, search_fields=["title", "secret"])
    client = Client(clerk)
    assert client.rows(f"{uri}?search=needle") == []
    assert len(client.rows(f"{uri}?search=two")) == 1
    assert "Use one of: title, pk." in refusal(client, "aggregate", family=uri, group_by="secret")


def test_rows_with_the_same_layout_share_one_form(site, clerk, monkeypatch):
    Note.objects.bulk_create(Note(owner=[clerk, None][n % 2]) for n in range(50))
    site.register(Note, ExcludeByRow)
    uri = expose(Note, SameAsAdmin(site), TEXTS)
    built, factory = [], admin.options.modelform_factory
    monkeypatch.setattr(
        admin.options, "modelform_factory", lambda *a, **kw: built.append(a) or factory(*a, **kw)
    )
    assert [len(row["fields"]) for row in Client(clerk).rows(uri)] == [2, 3] * 25
    assert len(built) == 2


def test_a_key_may_be_named_by_its_column(site, clerk):
    folder = Folder.objects.create(title="folder", code="f")
    note = Note.objects.create(folder=folder, archive=folder)
    site.register(Note, fields=["folder"])
    expose(Folder, SignedIn())
    uri = expose(Note, SameAsAdmin(site), ["pk", "id", "folder_id", "archive_id"])
    assert list(Client(clerk).read(f"{uri}/{note.pk}")["fields"]) == ["pk", "id", "folder_id"]


class NoteInline(admin.TabularInline):
    model = Note
    fk_name = "folder"


class OpenNoteInline(NoteInline):
    def has_view_permission(self, request, obj=None):
        return obj is None or obj.state == "open"


class TagInline(admin.TabularInline):
    model = Note.tags.through


@pytest.mark.parametrize(
    ("inlines", "perms", "expected"),
    [
        ([], ["view_note"], [[], []]),
        ([NoteInline], ["view_note"], [["notes"], ["notes"]]),
        ([NoteInline], [], [[], []]),
        ([NoteInline], ["add_note"], [[], []]),
        ([OpenNoteInline], [], [["notes"], []]),
    ],
)
def test_a_reverse_relation_is_shown_where_its_own_inline_is(inlines, perms, expected, site):
    folders = [Folder.objects.create(state=state) for state in ("open", "shut")]
    site.register(Folder, inlines=inlines)
    expose(Note, SignedIn())
    uri = expose(Folder, SameAsAdmin(site), ["notes", "archived"])
    client = Client(person("clerk", "view_folder", *perms, is_staff=True))
    assert [list(client.read(f"{uri}/{one.pk}")["fields"]) for one in folders] == expected


def test_an_inline_of_a_many_to_many_table_shows_that_relation_from_either_end(site, clerk):
    note, tag = Note.objects.create(), Tag.objects.create()
    for model in (Note, Tag):
        site.register(model, fields=["title"], inlines=[TagInline])
    client = Client(clerk)
    for row, field in ((note, "tags"), (tag, "notes")):
        expose(type(row), SameAsAdmin(site), [field])
    assert client.read(f"django://perms/note/{note.pk}")["fields"] == {"tags": []}
    assert client.read(f"django://perms/tag/{tag.pk}")["fields"] == {"notes": []}


def test_an_admin_over_another_database_does_not_open_this_one(site, clerk, caplog):
    Note.objects.create(title="here")
    site.register(Note, get_queryset=lambda self, request: Note.objects.using("other"))
    expose(Note, SameAsAdmin(site))
    assert seen(clerk, Note) == []
    assert "'other'" in caplog.text


class Listing(admin.ModelAdmin):
    list_display = ["secret"]
    get_fields = FieldsByRow.get_fields


class Locking(admin.ModelAdmin):
    def get_readonly_fields(self, request, obj=None):
        return ["secret"] if obj.rank else []


class ChoosingOnlyWhenAdding(admin.ModelAdmin):
    def get_readonly_fields(self, request, obj=None):
        return ["owner"] if obj else []

    def formfield_for_foreignkey(self, db_field, request, **kwargs):
        if db_field.name == "owner":
            kwargs["initial"] = request.GET["owner"]
        return super().formfield_for_foreignkey(db_field, request, **kwargs)


@pytest.mark.parametrize(
    ("model_admin", "field", "certain"),
    [
        (Locking, "secret", True),
        (Listing, "secret", True),
        (UserAdmin, "email", True),
        (FieldsByRow, "secret", False),
        (ExcludeByRow, "secret", False),
        (ReadOnlyByRow, "secret", False),
        (FormByRow, "secret", False),
        (ChoosingOnlyWhenAdding, "secret", False),
    ],
)
def test_a_field_that_no_row_can_lack_narrows_a_total_past_the_bound(
    model_admin, field, certain, site, settings
):
    settings.MCP_RESOURCES = {"MAX_SCANNED": 3}
    root = person("root", is_staff=True, is_superuser=True)
    for text in "abcde":
        Note.objects.create(secret=text, rank=1, owner=root)
        person(text, email=text)
    model = User if model_admin is UserAdmin else Note
    site.register(model, model_admin)
    uri, client = expose(model, SameAsAdmin(site), [field]), Client(root)
    asked = {"family": uri, "filters": [{"field": field, "value": "a"}]}
    assert ("incomplete" not in client.tool("query", **asked)) == certain
    if certain:
        assert client.tool("aggregate", **asked)["value"] == 1
    else:
        assert "row by row" in refusal(client, "aggregate", **asked)
