"""A list inside a record, edited as the lines of a formset."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _


def entries(form: forms.BaseForm, rows: Any) -> list[dict[str, Any]]:
    """Each kept line's ``entry``. A line's mistake also makes the form invalid."""
    if not rows.is_valid():
        form.add_error(None, rows.non_form_errors() or _("One of the lines has a mistake."))
        return []
    cleaned = (row.cleaned_data for row in rows)
    return [data["entry"] for data in cleaned if "entry" in data and not data.get("DELETE")]
