"""Row conditions as lines of a form: a field, a comparison and a value."""

import csv
import io
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django import forms
from django.db import models
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from mcp_resources import conditions, typed
from mcp_resources.admin import wording
from mcp_resources.admin.subject import Subject
from mcp_resources.catalog.exposures import EMPTINESS, row_condition
from mcp_resources.catalog.keys import key_text
from mcp_resources.protocol.errors import InvalidParams

_GONE = "!"  # Before the name of a field that was dropped, even if another now has that name.
_MAX_CONDITIONS = 50
_MAX_OFFERED_VALUES = 300


def _operators(field: Any) -> list[str]:
    allowed = conditions.operators_for(field)
    if field.choices or isinstance(field, models.BooleanField):
        allowed = tuple(op for op in allowed if op not in conditions.TEXT)
    can_be_empty = field.null or field.empty_strings_allowed
    return [op for op in wording.OPERATORS if op in allowed or (op in EMPTINESS and can_be_empty)]


def _values(field: Any) -> list[tuple[str, str]]:
    if isinstance(field, models.BooleanField) and not field.choices:
        return [("true", _("Yes")), ("false", _("No"))]
    choices = [(_text(key), str(label)) for key, label in field.flatchoices if key is not None]
    return choices if len(choices) <= _MAX_OFFERED_VALUES else []


def _text(value: Any) -> str:
    if isinstance(value, list):
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(map(_text, value))
        return line.getvalue()
    return "" if value is None else str(value).lower() if type(value) is bool else str(value)


class _FieldSelect(forms.Select):
    """Each option tells the script which comparisons and values suit its field."""

    usable: dict[str, Any]

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        if field := self.usable.get(value):
            option["attrs"]["data-operators"] = " ".join(_operators(field))
            option["attrs"]["data-values"] = json.dumps(_values(field))
        return option


class ConditionForm(forms.Form):
    field = forms.ChoiceField(label=gettext_lazy("Field"), required=False, widget=_FieldSelect)
    op = forms.ChoiceField(
        label=gettext_lazy("Comparison"), choices=list(wording.OPERATORS.items()), initial="eq"
    )
    value = forms.CharField(label=gettext_lazy("Value"), required=False, max_length=2000)

    def __init__(self, *args: Any, subject: Subject, named: set[str], **kwargs: Any) -> None:
        """``named`` has the fields of the conditions on record."""
        super().__init__(*args, **kwargs)
        self.subject = subject
        self.usable = {
            name: field
            for name, field in subject.columns.items()
            if name in named or subject.sight.sees(subject.model, name)
        }
        chooser: Any = self.fields["field"]
        chooser.widget.usable = self.usable
        chooser.choices = [
            ("", "---------"),
            *((name, capfirst(wording.field_label(name, f))) for name, f in self.usable.items()),
            *(
                (n, _("%s (no longer usable)") % n[1:])
                for n in sorted(named)
                if n.startswith(_GONE)
            ),
        ]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        name, op, text = data.get("field"), data.get("op", ""), data.get("value", "")
        if self.errors or not (name or text):
            return data
        if name not in self.usable:
            raise forms.ValidationError(_("Choose a field, or remove this condition."))
        field = self.usable[name]
        if op not in _operators(field):
            offered = ", ".join(f"“{wording.OPERATORS[one]}”" for one in _operators(field))
            raise forms.ValidationError(_("For this field, choose one of: %s.") % offered)
        is_on_record = self.initial.get("field") == name and not self.has_changed()
        # Which rows come and go would tell a delegate what a hidden field holds.
        if not is_on_record and not self.subject.sight.sees(self.subject.model, name):
            raise forms.ValidationError(_("The admin does not show you this field on every row."))
        try:
            entry = self.initial["entry"] if is_on_record else _entry(field, name, op, text)
            row_condition(field, entry)
        except InvalidParams as error:
            raise forms.ValidationError(error.message) from None
        return data | {"entry": entry}


def _entry(field: Any, name: str, op: str, text: str) -> dict[str, Any]:
    if op in EMPTINESS:
        return {"field": name, "op": op}
    [items] = csv.reader([" ".join(text.splitlines())], skipinitialspace=True)
    values = [_stored(field, name, v) for v in (items if op == "in" else [text]) if v.strip()]
    if not values:
        raise forms.ValidationError(_("Enter a value, or choose “is empty”."))
    return {"field": name, "op": op, "value": values if op == "in" else values[0]}


def _stored(field: Any, name: str, text: str) -> Any:
    """A choice by its key and a time with its zone, to mean the same for every reader."""
    value = typed.parse(field, name, text)
    if type(value) in (bool, int, str):
        return value
    return key_text(value) if field.choices or isinstance(value, datetime) else text.strip()


def _lines(subject: Subject) -> Iterator[dict[str, Any]]:
    """The conditions on record. One that no longer works stays, to be removed on purpose."""
    stored = subject.exposure.conditions
    usable = subject.columns.keys() - subject.dropped
    for entry in stored if isinstance(stored, list) else [stored]:
        entry = entry if isinstance(entry, dict) else {}
        name, value = str(entry.get("field", "?")), entry.get("value")
        try:
            op = conditions.operator(entry.get("op"), name, (*conditions.OPERATORS, *EMPTINESS))
            parts = [(op, value, entry)]
            if op == "range":
                ends = zip(("gte", "lte"), value or (), strict=True)
                parts = [(o, end, {"field": name, "op": o, "value": end}) for o, end in ends]
            elif op == "is_null":
                parts = [(EMPTINESS[not conditions.wants_null(name, value)], None, entry)]
        except (InvalidParams, ValueError, TypeError):
            yield {"field": _GONE + name}
            continue
        name = name if name in usable else _GONE + name
        for op, shown, kept in parts:
            yield {"field": name, "op": op, "value": _text(shown), "entry": kept}


def condition_rows(subject: Subject, data: Any) -> Any:
    lines = list(_lines(subject))
    rows = forms.formset_factory(
        ConditionForm,
        extra=3,
        can_delete=True,
        max_num=_MAX_CONDITIONS,
        absolute_max=_MAX_CONDITIONS,
        validate_max=True,
    )
    options = {"subject": subject, "named": {line["field"] for line in lines}}
    return rows(data, initial=lines, prefix="conditions", form_kwargs=options)
