"""Every model of the site, and what assistants get of it. No model's table is queried."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.apps import apps
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from mcp_resources.admin import reach, wording
from mcp_resources.admin.sight import Sight
from mcp_resources.admin.subject import model_of, names_in
from mcp_resources.catalog.catalog import Catalog
from mcp_resources.catalog.exposures import can_pick, site_named
from mcp_resources.catalog.family import default_name
from mcp_resources.catalog.fields import model_fields
from mcp_resources.credentials import is_credential_model, may_be_secret


@dataclass
class Line:
    """A family, or a model that has none."""

    title: str
    name: str
    status: str  # "exposed", "off", "broken", "unexposed" or "never"
    model: str = ""  # Set if another exposure of it may be added.
    has_record: bool = False
    in_code: bool = False
    is_public: bool = False
    readers: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def is_in(self, view: str) -> bool:
        return {
            "exposed": self.status == "exposed",
            "unexposed": self.status != "exposed",
            "code": self.in_code,
            "attention": bool(self.problems),
        }.get(view, True)

    @property
    def words(self) -> str:
        return " ".join([self.title, self.name, *self.fields]).lower()


def sections(catalog: Catalog, sight: Sight) -> list[tuple[str, list[Line]]]:
    """The lines by app: models that are gone, then apps that expose something, then the rest."""
    names = defaultdict(list)
    for name in sorted({*catalog.declared, *catalog.exposures}):
        declared = catalog.declared.get(name)
        names[declared.model if declared else model_of(catalog, catalog.exposures[name])].append(
            name
        )
    by_app: dict[str, list[Line]] = defaultdict(list)
    for model in dict.fromkeys([*apps.get_models(), *filter(None, names)]):
        if not sight.opens(model) or (
            model._meta.app_label == "mcp_resources" and not names[model]
        ):
            continue
        lines = [family_line(catalog, name, model) for name in names[model]]
        if not lines:
            status = "never" if is_credential_model(model) else "unexposed"
            lines = [Line(_title(model), default_name(model), status)]
        lines[-1].model = default_name(model) if can_pick(model) else ""
        by_app[str(model._meta.app_config.verbose_name)] += lines

    def rank(app: str) -> tuple[bool, bool, str]:
        statuses = {line.status for line in by_app[app]}
        return statuses <= {"unexposed", "never"}, statuses == {"never"}, app.lower()

    found = [
        (app, sorted(by_app[app], key=lambda line: line.title.lower()))
        for app in sorted(by_app, key=rank)
    ]
    if names[None] and sight.unlimited:
        gone = [family_line(catalog, name, None) for name in names[None]]
        found.insert(0, (_("Models that are gone"), gone))
    return found


def _title(model: Any) -> str:
    return str(capfirst(model._meta.verbose_name_plural))


def family_line(catalog: Catalog, name: str, model: Any) -> Line:
    exposure, declared = catalog.exposures.get(name), catalog.declared.get(name)
    family = catalog.families.get(name)
    line = Line(
        _title(model) if model else name,
        exposure.name if exposure else name,
        "exposed" if family else "broken" if catalog.errors(name) else "off",
        has_record=exposure is not None,
        in_code=declared is not None,
        problems=[str(problem.message) for problem in catalog.problems.get(name, ())],
    )
    if declared:
        line.readers.append(capfirst(wording.policy(declared.policy, model)))
    if exposure:
        line.readers += filter(None, [wording.audience(exposure, model)])
        line.conditions = wording.conditions(exposure, model)
    known = model_fields(model) if model else {}
    shown = family.fields if family else names_in(exposure and exposure.fields)
    line.fields = [wording.field_label(one, known.get(one)) for one in shown]
    if family is None:
        return line
    line.is_public = reach.is_public(catalog, family)
    for one, exposed in family.fields.items():
        if not declared and may_be_secret(one, exposed.field):
            label = wording.field_label(one, exposed.field)
            line.notices.append(_("“%s” is shared, and may be a secret.") % label)
        if exposed.target and not catalog.families_of(exposed.target):
            words = {"field": wording.field_label(one, exposed.field), "to": _title(exposed.target)}
            line.notices.append(_("“%(field)s” is left out: %(to)s are not exposed.") % words)
    if any(notice.id == "W002" for notice in catalog.notices(family)):
        line.problems.append(_("Nobody sees it: its parent is not exposed under its own name."))
    as_admin = exposure and exposure.policy == "admin" and site_named(exposure.policy_argument)
    if as_admin and not as_admin.is_registered(model):
        line.problems.append(_("This model is not in that admin, so nobody sees it."))
    return line
