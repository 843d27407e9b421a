"""Asking before something becomes public."""

from hashlib import sha256
from typing import Any, NamedTuple

from django import forms
from django.utils.translation import gettext as _


class Confirmation(NamedTuple):
    statements: list[str]
    answer: str


class Confirming(forms.BaseForm):
    confirmation: Confirmation | None = None
    """Set while the form waits for nothing but a yes."""

    def confirm(self, statements: list[str], state: Any) -> None:
        # The answer names what it agrees to, so that a later edit is asked about again.
        answer = sha256(repr(state).encode()).hexdigest()
        if not self.errors and self.data.get("confirm_public") != answer:
            self.confirmation = Confirmation(statements, answer)
            self.add_error(None, _("Confirm that this is to be public."))
