from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from mcp_resources.conf import conf
from mcp_resources.serving.pages import Offer

_LIFETIMES = (1, 7, 30, 90, 365)


class TokenForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        max_length=100,
        help_text=_("Where you will use it, such as “Cursor on my laptop”."),
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    days = forms.TypedChoiceField(label=_("Expires after"), coerce=int)
    families = forms.MultipleChoiceField(
        label=_("Limit to"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_(
            "Tick nothing for no limit. A limited token reads only what you tick, "
            "and cannot take actions."
        ),
    )
    nonce = forms.UUIDField(initial=uuid4, widget=forms.HiddenInput)

    def __init__(self, data: Any, families: Sequence[Offer]) -> None:
        super().__init__(data, initial={"days": conf.TOKEN_DAYS})
        fields: Any = self.fields
        lifetimes = [*(days for days in _LIFETIMES if days < conf.TOKEN_DAYS), conf.TOKEN_DAYS]
        fields["days"].choices = [
            (days, ngettext("%(days)d day", "%(days)d days", days) % {"days": days})
            for days in lifetimes
        ]
        titles = [family.title for family in families]
        fields["families"].choices = [
            (one.name, f"{one.title} ({one.name})" if titles.count(one.title) > 1 else one.title)
            for one in families
        ]
