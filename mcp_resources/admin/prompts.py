"""Prompts written in the admin."""

import re
from collections.abc import Iterator
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import Group
from django.http import HttpRequest
from django.utils import translation
from django.utils.text import normalize_newlines
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from mcp_resources.admin import wording
from mcp_resources.admin.confirmation import Confirming
from mcp_resources.admin.rows import entries
from mcp_resources.admin.subject import fresh_catalog
from mcp_resources.catalog.catalog import Catalog
from mcp_resources.catalog.current import current
from mcp_resources.catalog.prompts import PLACEHOLDER
from mcp_resources.models import Prompt

_MAX_ARGUMENTS = 30
_LOOSE_PLACEHOLDER = re.compile(r"\{\s*(\w+)\s*\}")
_CONTENT = ("title", "description", "text", "arguments")


class ArgumentForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), max_length=64, required=False)
    description = forms.CharField(label=gettext_lazy("Description"), max_length=500, required=False)
    required = forms.BooleanField(label=gettext_lazy("Required"), required=False)
    resource = forms.BooleanField(label=gettext_lazy("Attaches a row"), required=False)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors or not any(data.values()):
            return data
        name = data["name"].strip("{} ")
        if not PLACEHOLDER.fullmatch(f"{{{name}}}"):
            raise forms.ValidationError(
                _("Name it with a letter from a to z, then letters, digits or underscores.")
            )
        entry = {key: data[key] for key in self.base_fields} | {"name": name}
        entry["resource"] |= name.rpartition("_")[2] == "uri"  # It is served as one anyway.
        return data | {"entry": entry}


ArgumentRows = forms.formset_factory(
    ArgumentForm,
    extra=3,
    can_delete=True,
    max_num=_MAX_ARGUMENTS,
    absolute_max=_MAX_ARGUMENTS,
    validate_max=True,
)


def _arguments(prompt: Prompt) -> list[dict[str, Any]]:
    stored = prompt.arguments if isinstance(prompt.arguments, list) else []
    return [entry for entry in stored if isinstance(entry, dict)]


class PromptForm(Confirming, forms.ModelForm):  # type: ignore[type-arg]
    user: Any

    class Meta:
        model = Prompt
        fields = ["name", "enabled", "title", "description", "text", "audience", "group"]
        widgets = {"description": forms.Textarea({"rows": 2, "class": "vLargeTextField"})}
        help_texts = {
            "name": gettext_lazy("What people type to use it, such as review-article."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        data = self.data if self.is_bound else None
        self.rows = ArgumentRows(data, initial=_arguments(self.instance), prefix="arguments")
        self.before = None if self.instance._state.adding else vars(self.instance).copy()
        if group := self.fields.get("group"):
            groups = Group.objects.order_by("name")
            if not self.user.has_perm("auth.view_group"):
                own: Any = getattr(self.user, "groups", groups.none()).all()
                groups = groups.filter(pk__in=own) | groups.filter(name=self.instance.group)
            names = groups.values_list("name", flat=True)
            self.fields["group"] = forms.ChoiceField(
                label=group.label,
                choices=[("", "---------"), *((name, name) for name in names)],
                required=False,
            )

    def clean_name(self) -> str:
        name = str(self.cleaned_data["name"]).lower()  # Some databases would not tell them apart.
        if name in Catalog().prompts:
            raise forms.ValidationError(_("The name “%s” is taken. Choose another.") % name)
        return name

    def clean(self) -> dict[str, Any]:
        data = super().clean() or {}
        data["arguments"] = self.instance.arguments = entries(self, self.rows)
        if data.get("audience") != Prompt.Audience.GROUP:
            data["group"] = ""
        elif data.get("group") == "":
            self.add_error("group", _("Choose the group."))
        if "text" in data and self.rows.is_valid():
            self._clean_placeholders(data)
        before = self.before or {}
        was_public = before.get("enabled") and before["audience"] == Prompt.Audience.PUBLIC
        content = [data.get(name) for name in _CONTENT]
        is_news = not was_public or content != [before[name] for name in _CONTENT]
        if data.get("enabled") and data.get("audience") == Prompt.Audience.PUBLIC and is_news:
            self.confirm([_("The title, description, text and arguments of this prompt.")], content)
        return data

    def _clean_placeholders(self, data: dict[str, Any]) -> None:
        arguments = data["arguments"]
        names = {argument["name"].lower(): argument["name"] for argument in arguments}
        if len(names) < len(arguments):
            self.add_error(None, _("Two arguments have the same name."))
            return

        def tidied(found: re.Match[str]) -> str:
            name = names.get(found[1].lower())
            return f"{{{name}}}" if name else found[0]

        data["text"] = _LOOSE_PLACEHOLDER.sub(tidied, normalize_newlines(data["text"]))
        used = PLACEHOLDER.findall(data["text"])
        for name in dict.fromkeys(used):
            if name not in names.values():
                self.add_error("text", _("{%s} is not one of the arguments. Add it below.") % name)
        for argument in arguments:
            if argument["name"] not in used and not argument["resource"]:
                message = _("The argument {%s} is never used. Write it in the text, or remove it.")
                self.add_error("text", message % argument["name"])

    def changes(self) -> Iterator[str]:
        """Sentences for the history."""
        prompt = self.instance
        for name in ("enabled", "audience", "group", *_CONTENT):
            was, now = self.before and self.before[name], getattr(prompt, name)
            if was != now and (self.before or now):
                label = prompt._meta.get_field(name).verbose_name
                yield wording.changed(label, self.before and _said(name, was), _said(name, now))


def _said(name: str, value: Any) -> str:
    if name == "arguments":
        return ", ".join(str(entry.get("name")) for entry in _arguments(Prompt(arguments=value)))
    if name == "enabled":
        return _("yes") if value else _("no")
    return str(dict(Prompt.Audience.choices).get(value, value) if name == "audience" else value)


class PromptAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    form = PromptForm
    change_form_template = "mcp_resources/admin/prompt.html"
    list_display = ["name", "title", "audience", "group", "enabled", "problems"]
    list_filter = ["enabled", "audience"]
    search_fields = ["name", "title", "text"]
    ordering = ["name"]
    fieldsets = [
        (None, {"fields": ["name", "enabled", "title", "description"]}),
        (gettext_lazy("Who may use it"), {"fields": ["audience", "group"]}),
        (gettext_lazy("What it says"), {"fields": ["text"]}),
    ]

    class Media:
        css = {"all": ["mcp_resources/admin/picker.css"]}
        js = ["mcp_resources/admin/picker.js"]

    @admin.display(description=gettext_lazy("Needs attention"))
    def problems(self, prompt: Prompt) -> str:
        found = [str(p.message) for p in current().problems.get(f"stored prompt {prompt.name}", ())]
        is_for_group = prompt.audience == Prompt.Audience.GROUP
        if is_for_group and not Group.objects.filter(name=prompt.group).exists():
            found.append(_("The group “%s” is gone, so nobody can use it.") % prompt.group)
        return " ".join(found)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        fresh_catalog()
        return super().changelist_view(request, extra_context)

    def get_readonly_fields(self, request: HttpRequest, obj: Prompt | None = None) -> list[str]:
        return ["name"] if obj else []  # It is the key: changing it would make a copy.

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)
        return type(form.__name__, (form,), {"user": request.user})

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kw: Any) -> Any:
        form = context["form"] = context["adminform"].form
        context["can_edit"] = "text" in form.fields
        if form.confirmation:
            context["errors"] = ()
        return super().render_change_form(request, context, *args, **kw)

    def construct_change_message(self, request: HttpRequest, form: Any, *args: Any) -> Any:
        with translation.override(settings.LANGUAGE_CODE):  # Everyone reads the one history.
            return " ".join(form.changes()) or _("No fields changed.")
