"""What one person's assistant would get from an exposure that has not been saved."""

import json
from dataclasses import dataclass, field
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils.translation import gettext as _

from mcp_resources.admin import overview, people, wording
from mcp_resources.admin.forms import ExposureForm
from mcp_resources.catalog.family import Family
from mcp_resources.conf import conf
from mcp_resources.credentials import holds_a_secret
from mcp_resources.protocol.errors import ProtocolError
from mcp_resources.reading.contents import JSON_TYPE, Contents
from mcp_resources.reading.deadline import Deadline
from mcp_resources.reading.faults import Absent, contained
from mcp_resources.reading.reader import Reader
from mcp_resources.serving.local import LocalCaller

BUTTONS = ("_preview", "_preview_anonymous", "_preview_row")
_LISTED = 12


@dataclass
class Preview:
    person: str = ""
    anonymous: bool = False
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    count: int = 0
    has_more: bool = False
    uri: str = ""
    document: str = ""
    collection: str = ""


def preview(request: HttpRequest, form: ExposureForm) -> Preview:
    data = request.POST
    of_row = "_preview_row" in data
    result = Preview(anonymous=("was_anonymous" if of_row else "_preview_anonymous") in data)
    if not form.is_valid():
        result.errors = form.mistakes()
        return result
    family = form.after.families[form.exposure.name.lower()]
    try:
        sight = form.subject.sight
        user = None if result.anonymous else people.find(sight, data.get("preview_user", ""))
        result.person = str(user.get_username()) if user else _("A visitor who has not signed in")
        if user is None and not conf.ALLOW_ANONYMOUS:
            result.notes.append(_("This site asks every assistant to sign in."))
            return result
        only = None if sight.unlimited or user == request.user else _within_sight(form, family)
        if only is not None and any(one.target for one in family.fields.values()):
            result.notes.append(_("Links to rows that you may not see yourself are left empty."))

        def read(inner: HttpRequest) -> None:
            inner.mcp_families = only  # type: ignore[attr-defined]
            site = form.subject.admin_site.name
            if form.exposure.policy == "admin" and site in getattr(inner, "mcp_closed_admins", ()):
                result.notes.append(_("The site's middleware keeps this user out of the admin."))
            reader, chosen = Reader(inner, form.after), data.get("_preview_row", "")
            with Deadline():
                if contained(family, _fill, result, reader, family, chosen) is Absent.FAILED:
                    result.errors = [_("It could not be read. The site's log has the cause.")]

        caller = LocalCaller(user and user.pk, f"{request.scheme}://{request.get_host()}")
        caller.run(read)
    except ValidationError as error:
        result.errors = error.messages
    except ProtocolError as error:
        result.errors = [error.message]
    line = overview.family_line(form.after, family.name, family.model)
    result.notes += [*line.problems, *line.notices]
    if not form.cleaned_data["enabled"]:
        result.notes.append(_("It is switched off. This is what switching it on would give."))
    return result


def _within_sight(form: ExposureForm, family: Family) -> frozenset[str]:
    """The families that a delegate may read as someone else. Raises ValidationError."""
    subject, record = form.subject, form.exposure
    sight = subject.sight
    refusal = _("You can preview this only as yourself.")
    if obstacle := sight.obstacle(family, family.fields):
        raise ValidationError(f"{refusal} {obstacle}")
    # Which rows someone gets also tells what the fields that decide it hold.
    deciding = [entry["field"] for entry in record.conditions]
    deciding += {"owner": [record.policy_argument], "via": [f"{record.policy_argument}__pk"]}.get(
        record.policy, []
    )
    if subject.declared or not all(sight.sees(subject.model, path) for path in deciding):
        reason = _("Who gets which rows may depend on things that the admin does not show you.")
        raise ValidationError(f"{refusal} {reason}")
    linked = {
        other.name
        for one in family.fields.values()
        for other in (form.after.families_of(one.target) if one.target else ())
        if not sight.obstacle(other, filter(None, [other.title_field]))
    }
    return frozenset({family.name, *linked})


def _fill(result: Preview, reader: Reader, family: Family, chosen: str) -> None:
    if reader.access(family) is None:
        return
    collection = reader.read(family.uri)
    page = json.loads(collection.data)
    result.collection = _readable(collection)
    result.count, result.has_more = len(page["items"]), "next" in page
    result.rows = page["items"][:_LISTED]
    if uris := [row["uri"] for row in result.rows]:
        result.uri = chosen if chosen in uris else uris[0]
        contents = reader.read(result.uri)
        result.document = _readable(contents)
        shown = json.loads(contents.data)["fields"] if contents.mime_type == JSON_TYPE else {}
        for name, value in shown.items():
            if holds_a_secret(value):
                label = wording.field_label(name, family.fields[name].field)
                result.notes.append(_("In this row, “%s” seems to hold a secret.") % label)


def _readable(contents: Contents) -> str:
    text = str(contents.data)
    return msgspec.json.format(text, indent=2) if contents.mime_type == JSON_TYPE else text
