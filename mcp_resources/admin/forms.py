"""The form for one exposure."""

import copy
from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib.admin.widgets import AdminTextInputWidget
from django.db import models
from django.utils.text import capfirst, normalize_newlines
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from mcp_resources.admin import reach, wording
from mcp_resources.admin.conditions import condition_rows
from mcp_resources.admin.confirmation import Confirming
from mcp_resources.admin.rows import entries
from mcp_resources.admin.subject import Subject, model_of, names_in
from mcp_resources.catalog.catalog import Catalog
from mcp_resources.catalog.exposures import site_named
from mcp_resources.catalog.family import default_name, family_name
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.conf import conf
from mcp_resources.credentials import is_credential_field, may_be_secret
from mcp_resources.families import instantiate
from mcp_resources.models import Exposure

AS_IN_CODE = "code"
_LIFETIMES = (0, 10_000, 60_000, 300_000, 3_600_000, 86_400_000)
_ARGUMENTS = {
    "owner": gettext_lazy("The owner is the row's"),
    "via": gettext_lazy("The parent is the row's"),
    "named": gettext_lazy("Policy"),
}
_EXPLANATIONS = {
    AS_IN_CODE: gettext_lazy("No further limit on who may read."),
    "admin": gettext_lazy("Staff get the rows and fields that they can open in the admin."),
    "permission": gettext_lazy("Every row, for users and groups that may view this model."),
    "owner": gettext_lazy("Each user gets their own rows. So does a superuser."),
    "via": gettext_lazy(
        "A row follows the one it belongs to, as an order's lines follow the order."
    ),
    "guardian": gettext_lazy("Rows that were granted to the user, or to one of their groups."),
    "signed_in": gettext_lazy("Every row, for anyone with an account, staff or not."),
    "public": gettext_lazy("Every row, with no need to sign in. You will be asked to confirm."),
    "named": gettext_lazy("A rule that this site's developers wrote."),
}


def _choices(names: Any) -> list[tuple[str, str]]:
    return [(name, name) for name in names]


def _can_be_title(field: Exposed) -> bool:
    unfit = models.BinaryField | models.JSONField | models.BooleanField
    return field.kind in (Kind.VALUE, Kind.METHOD) and not isinstance(field.field, unfit)


class ExposureForm(Confirming, forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name"),
        max_length=150,
        widget=AdminTextInputWidget,
        help_text=gettext_lazy(
            "What assistants call it. It cannot be changed later. To expose a model again for "
            "other readers, give that exposure another name."
        ),
    )
    enabled = forms.BooleanField(
        label=gettext_lazy("Switched on"),
        required=False,
        help_text=gettext_lazy("While this is off, assistants get nothing of it."),
    )
    description = forms.CharField(
        label=gettext_lazy("Description"),
        required=False,
        max_length=2000,
        widget=forms.Textarea({"rows": 2, "class": "vLargeTextField"}),
        help_text=gettext_lazy("Tell the assistant what these rows are, and when they are useful."),
    )
    with_url = forms.BooleanField(
        label=gettext_lazy("Include each row's web address"),
        required=False,
        help_text=gettext_lazy("Leave this off if the addresses are secret, as sharing links are."),
    )

    exposure: Exposure
    """What would be saved, once the form has been cleaned. ``after`` is the catalog with it."""
    after: Catalog

    def __init__(self, subject: Subject, data: Any = None, *, previewing: bool = False) -> None:
        stored = subject.exposure
        initial = {name: getattr(stored, name) for name in (*self.base_fields, "ttl_ms")} | {
            "fields": [name for name in names_in(stored.fields) if name not in subject.dropped],
            "title_field": "" if stored.title_field in subject.dropped else stored.title_field,
            "search_fields": [
                n for n in names_in(stored.search_fields) if n not in subject.dropped
            ],
            "policy": stored.policy or AS_IN_CODE,
        }
        if stored.policy == "admin" and site_named(stored.policy_argument) is None:
            del initial["policy"]  # This site must not take the place of one that is gone unasked.
        initial |= {policy: subject.stored_argument(policy) for policy in _ARGUMENTS}
        super().__init__(data, initial=initial)
        self.subject = subject
        self.previewing = previewing
        self.rows = condition_rows(subject, data)
        self._add_choices()
        unused = {"name"} if subject.declared or not subject.is_new else set()
        if subject.declared:
            unused |= {"description", "ttl_ms", "title_field", "search_fields"}
        for name in unused | (set() if subject.offers_url else {"with_url"}):
            del self.fields[name]

    def _add_choices(self) -> None:
        subject, offered = self.subject, self.subject.fields
        self.fields["fields"] = forms.MultipleChoiceField(
            label=_("Fields"),
            choices=_choices(offered),
            error_messages={
                "required": _("Tick at least one field."),
                "invalid_choice": _("%(value)s is not a field that you can expose."),
            },
        )
        self.titles = [name for name, field in offered.items() if _can_be_title(field)]
        self.has_engine = instantiate(subject.model).overrides("search")
        self.searchable = [
            name
            for name, field in offered.items()
            if field.is_text or (self.has_engine and field.kind is Kind.METHOD)
        ]
        self.searchable += [n for n in self.initial["search_fields"] if n in self.titles]
        self.fields["title_field"] = forms.ChoiceField(
            label=_("Title"), choices=_choices(self.titles), required=False
        )
        self.fields["search_fields"] = forms.MultipleChoiceField(
            label=_("Search"), choices=_choices(self.searchable), required=False
        )
        self.policies = [*([AS_IN_CODE] if subject.declared else []), *subject.audiences]
        self.fields["policy"] = forms.ChoiceField(
            label=_("Who may read"),
            choices=_choices(self.policies),
            error_messages={"required": _("Choose who may read.")},
        )
        parents = [(name, self._parent_label(name)) for name in subject.parents]
        for policy, choices in (
            ("owner", [(path, wording.path_label(subject.model, path)) for path in subject.owners]),
            ("via", parents),
            ("named", _choices(subject.named)),
        ):
            # A sole choice needs no choosing, unless it would replace one that is gone.
            is_plain = len(choices) == 1 and (subject.is_new or subject.exposure.policy != policy)
            self.fields[policy] = forms.ChoiceField(
                label=_ARGUMENTS[policy],
                choices=choices if is_plain else [("", "---------"), *choices],
                required=False,
            )
        self.fields["ttl_ms"] = forms.TypedChoiceField(
            label=_("Cache lifetime"),
            coerce=int,
            choices=[
                (n, wording.lifetime(n)) for n in sorted({*_LIFETIMES, self.initial["ttl_ms"]})
            ],
            help_text=_(
                "How long an assistant may reuse what it has read, even if it has changed."
            ),
        )

    def _parent_label(self, name: str) -> str:
        subject = self.subject
        label = wording.path_label(subject.model, name)
        exposed = subject.catalog.parent_family(subject.parents[name], None)
        return label if exposed else _("%s (not exposed, so nobody would see a row)") % label

    def clean_name(self) -> str:
        subject = self.subject
        name = family_name(subject.model, "-".join(self.cleaned_data["name"].split()))
        # Another model's own name is kept for it: links and parents are looked for there first.
        namesake = model_of(subject.catalog, Exposure(model=name))
        taken = name in subject.catalog.declared or name in subject.catalog.exposures
        if taken or namesake not in (None, subject.model):
            raise forms.ValidationError(_("The name “%s” is taken. Choose another.") % name)
        return name

    def clean_description(self) -> str:
        return normalize_newlines(str(self.cleaned_data["description"]))

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        conditions = entries(self, self.rows)
        roles = {
            "title_field": [data.get("title_field")],
            "search_fields": data.get("search_fields"),
        }
        for role, names in roles.items():
            unticked = [n for n in names or () if n and n not in data.get("fields", [n])]
            if unticked:
                message = _("To use “%s” for titles or searching, also tick it as shared.")
                self.add_error(role, message % unticked[0])
        policy = data.get("policy")
        if policy in _ARGUMENTS and policy not in self.errors and not data.get(policy):
            self.add_error(policy, _("Choose one from this list."))
        if not self.errors:
            self.exposure = self._record(data, conditions)
            self._check_reach()
        return data

    def _record(self, data: dict[str, Any], conditions: list[dict[str, Any]]) -> Exposure:
        subject, policy = self.subject, data["policy"]
        record = copy.copy(subject.exposure)
        for name in ("name", "description", "title_field", "search_fields", "ttl_ms"):
            setattr(record, name, data.get(name, getattr(record, name)))
        record.model = default_name(subject.model)
        record.narrows_code = subject.declared is not None
        record.enabled = data["enabled"] or self.previewing
        record.with_url = data.get("with_url", False)
        record.fields = [name for name in subject.fields if name in data["fields"]]
        record.policy = "" if policy == AS_IN_CODE else policy
        record.policy_argument = (
            subject.admin_argument if policy == "admin" else data.get(policy, "")
        )
        record.conditions = conditions
        record.dropped_fields = []  # None was preselected, so any that is in use was chosen anew.
        return record

    def _check_reach(self) -> None:
        before, record = self.subject.catalog, self.exposure
        self.after = before.replacing(record)
        for problem in self.after.errors(record.name.lower()):
            self.add_error(None, f"{problem.message} {problem.hint}")
        widenings = reach.widenings(before, self.after)
        for obstacle in self.subject.sight.obstacles(widenings):
            refusal = _("You cannot expose more than you can see yourself. Ask a superuser.")
            self.add_error(None, f"{refusal} {obstacle}")
        public = public_statements(self.after, widenings)
        if public and not self.previewing:
            state = [record.policy, record.policy_argument, record.conditions, record.with_url]
            self.confirm(public, [public, state])

    def field_rows(self) -> Iterator[dict[str, Any]]:
        """The table of fields."""
        chosen = {
            name: self[name].value() or () if name in self.fields else ()
            for name in ("fields", "title_field", "search_fields")
        }
        catalog, model = self.subject.catalog, self.subject.model
        for name, field in self.subject.fields.items():
            target = field.target
            is_lost = target and target is not model and not catalog.families_of(target)
            yield {
                "name": name,
                "label": capfirst(wording.field_label(name, field.field)),
                "type": wording.field_type(field),
                "about": field.description,
                "unexposed": capfirst(target._meta.verbose_name_plural) if is_lost else "",
                "suspect": may_be_secret(name, field.field),
                "dropped": name in self.subject.dropped,
                "shared": name in chosen["fields"],
                "can_title": name in self.titles,
                "is_title": name == chosen["title_field"],
                "can_search": name in self.searchable,
                "searched": name in chosen["search_fields"],
            }

    def mistakes(self) -> list[str]:
        """Every error, the conditions' too, for places where the fields are out of view."""
        lines = [errors for row in self.rows.errors for errors in row.values()]
        named = [
            f"{self[name].label}: {error}" if name in self.fields else str(error)
            for name, errors in self.errors.items()
            for error in errors
        ]
        return [*named, *(str(error) for errors in lines for error in errors)]

    def credentials(self) -> list[str]:
        fields = self.subject.model._meta.fields
        return [wording.field_label(f.name, f) for f in fields if is_credential_field(f.name, f)]

    def audience_rows(self) -> Iterator[dict[str, Any]]:
        subject = self.subject
        labels = dict(Exposure.Audience.choices) | {AS_IN_CODE: _("As the code says")}
        warnings = {}
        if not subject.admin_site.is_registered(subject.model):
            warnings["admin"] = _("This model is not in that admin, so nobody would see it.")
        if not conf.ALLOW_ANONYMOUS:
            warnings["public"] = _("For now, this site still asks every assistant to sign in.")
        for value in self.policies:
            site = subject.admin_argument if value == "admin" else ""
            yield {
                "value": value,
                "label": f"{labels[value]} ({site})" if site else labels[value],
                "explanation": _EXPLANATIONS[value],
                "warning": warnings.get(value),
                "checked": self["policy"].value() == value,
                "argument": self[value] if value in _ARGUMENTS else None,
            }


def public_statements(catalog: Catalog, widenings: list[reach.Widening]) -> list[str]:
    """What each of these would newly show to people who have not signed in."""
    said = []
    for family, names, target in widenings:
        if all(reach.is_public(catalog, one) for one in (family, target) if one):
            labels = [wording.field_label(name, family.fields[name].field) for name in names]
            labels += [_("web address")] if family.resource.with_url and not target else []
            limits = wording.conditions(family.exposure, family.model) if family.exposure else []
            statement = f"{family.title}: {', '.join(labels)}."
            where = _("Only where %s.") % "; ".join(limits) if limits else ""
            said.append(f"{statement} {where}".strip())
    return said
