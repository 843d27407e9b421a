"""Row conditions as lines of a form: a field, a comparison and a value."""

import csv
import io
import json
from typing import Any

from django import forms
from django.db import models
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from mcp_resources import conditions, typed
from mcp_resources.admin import wording
from mcp_resources.admin.subject import Subject
from mcp_resources.catalog.exposures import EMPTINESS, condition_fields, row_condition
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
            for name, field in condition_fields(subject.model).items()
            if name in named or subject.sight.sees(subject.model, name)
        }
        chooser: Any = self.fields["field"]
        chooser.widget.usable = self.usable
        chooser.choices = [
            ("", "---------"),
            *((name, capfirst(wording.field_label(name, f))) for name, f in self.usable.items()),
            *((n, _("%s (gone)") % n[1:]) for n in sorted(named) if n.startswith(_GONE)),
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
        if op not in EMPTINESS and not text:
            raise forms.ValidationError(_("Enter a value, or choose “is empty”."))
        entry: dict[str, Any] = {"field": name, "op": op}
        try:
            if op == "in":
                [items] = csv.reader([" ".join(text.splitlines())], skipinitialspace=True)
                entry["value"] = [_stored(field, name, item) for item in items if item.strip()]
            elif op not in EMPTINESS:
                entry["value"] = _stored(field, name, text)
            row_condition(field, entry)
        except InvalidParams as error:
            raise forms.ValidationError(error.message) from None
        # Which rows come and go would tell a delegate what a hidden field holds.
        subject = self.subject
        is_known = self.initial.get("field") == name and not self.has_changed()
        if not is_known and not subject.sight.sees(subject.model, name):
            raise forms.ValidationError(_("The admin does not show you this field on every row."))
        return data | {"entry": entry}


def _stored(field: Any, name: str, text: str) -> Any:
    """In a form that means the same in every language and time zone."""
    value = typed.parse(field, name, text)
    return value if type(value) in (bool, int, str) else key_text(value)


def _lines(subject: Subject) -> list[dict[str, str]]:
    stored = subject.exposure.conditions or []
    usable = condition_fields(subject.model).keys() - subject.dropped
    lines = []
    for entry in stored if isinstance(stored, list) else [stored]:
        entry = entry if isinstance(entry, dict) else {}
        name, op, value = str(entry.get("field", "?")), entry.get("op"), entry.get("value")
        parts = [(op, value)]
        if op == "range" and isinstance(value, list) and len(value) == 2:
            parts = [("gte", value[0]), ("lte", value[1])]
        elif op == "is_null":
            parts = [("empty" if value in (None, True, "true") else "not_empty", None)]
        name = name if name in usable else _GONE + name
        lines += [{"field": name, "op": str(op), "value": _text(value)} for op, value in parts]
    return lines


def condition_rows(subject: Subject, data: Any) -> Any:
    lines = _lines(subject)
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
