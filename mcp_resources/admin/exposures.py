"""The picker's pages."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db import router, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils import translation
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from mcp_resources.admin import overview, people, reach, wording
from mcp_resources.admin.forms import ExposureForm, public_statements
from mcp_resources.admin.sight import Sight
from mcp_resources.admin.subject import Subject, draft, fresh_catalog, model_of
from mcp_resources.catalog.catalog import Catalog
from mcp_resources.models import Exposure


class ExposureAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    change_form_template = "mcp_resources/admin/exposure.html"
    delete_confirmation_template = "mcp_resources/admin/delete.html"

    class Media:
        css = {"all": ["mcp_resources/admin/picker.css"]}
        js = ["mcp_resources/admin/picker.js"]

    def get_urls(self) -> list[URLPattern]:
        users = self.admin_site.admin_view(self.users_view)
        return [path("users/", users, name="mcp_resources_exposure_users"), *super().get_urls()]

    def _opens(self, request: HttpRequest, obj: Exposure | None) -> bool:
        sight = Sight(request, self.admin_site)
        return obj is None or sight.unlimited or sight.opens(model_of(fresh_catalog(), obj))

    def has_view_permission(self, request: HttpRequest, obj: Exposure | None = None) -> bool:
        return super().has_view_permission(request, obj) and self._opens(request, obj)

    def has_change_permission(self, request: HttpRequest, obj: Exposure | None = None) -> bool:
        return super().has_change_permission(request, obj) and self._opens(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Exposure | None = None) -> bool:
        if not (super().has_delete_permission(request, obj) and self._opens(request, obj)):
            return False
        sight = Sight(request, self.admin_site)
        return obj is None or sight.unlimited or not sight.obstacles(_deleting(obj)[1])

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        can_add = self.has_add_permission(request)
        if not (can_add or self.has_view_or_change_permission(request)):
            raise PermissionDenied
        sections = overview.sections(fresh_catalog(), Sight(request, self.admin_site))
        text, view = request.GET.get("q", "").strip(), request.GET.get("show", "")
        views = {
            "": _("All"),
            "exposed": _("Exposed"),
            "unexposed": _("Not exposed"),
            "code": _("Declared in code"),
            "attention": _("Needs attention"),
        }
        counts = {
            key: sum(line.is_in(key) for _app, lines in sections for line in lines) for key in views
        }

        def matches(app: str, line: overview.Line) -> bool:
            words = f"{app.lower()} {line.words}"
            return line.is_in(view) and all(word in words for word in text.lower().split())

        found = [(app, [line for line in lines if matches(app, line)]) for app, lines in sections]
        context = {
            **self.admin_site.each_context(request),
            "title": _("What assistants can read"),
            "opts": self.opts,
            "cl": {"opts": self.opts},  # For the breadcrumbs of the admin's own list page.
            "actions_on_top": True,  # Or that page adds an inline style.
            "media": self.media,
            "sections": [(app, lines) for app, lines in found if lines],
            "views": [(key, label, counts[key]) for key, label in views.items()],
            "attention": counts["attention"],
            "view": view,
            "query": text,
            "can_add": can_add,
            **(extra_context or {}),
        }
        request.current_app = self.admin_site.name
        return TemplateResponse(request, "mcp_resources/admin/overview.html", context)

    def users_view(self, request: HttpRequest) -> HttpResponse:
        if not (self.has_add_permission(request) or self.has_change_permission(request)):
            raise PermissionDenied
        sight = Sight(request, self.admin_site)
        return JsonResponse({"users": people.suggestions(sight, request.GET.get("q", ""))})

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        subject = self._subject(request, object_id)
        if subject is None:
            if object_id is None:
                self.message_user(request, _("Choose the model to expose."), messages.INFO)
            else:
                self.message_user(request, _("That exposure does not exist."), messages.WARNING)
            url = reverse(
                "admin:mcp_resources_exposure_changelist", current_app=self.admin_site.name
            )
            return HttpResponseRedirect(url)
        can_edit = subject.is_new or self.has_change_permission(request, subject.exposure)
        data = request.POST if request.method == "POST" else None
        if data is not None and not (can_edit and subject.is_editable):
            raise PermissionDenied
        context: dict[str, Any] = {"can_edit": can_edit, **(extra_context or {})}
        form = None
        if subject.is_editable:
            from mcp_resources.admin import preview  # Loads the reader, which a start need not.

            previewing = any(button in request.POST for button in preview.BUTTONS)
            form = ExposureForm(subject, data, previewing=previewing)
            if previewing:
                context["preview"] = preview.preview(request, form)
            elif form.is_valid():
                return self._save(request, form)
        return self._render(request, subject, form, context)

    def _subject(self, request: HttpRequest, object_id: str | None) -> Subject | None:
        """None if there is no such thing. Raises PermissionDenied."""
        catalog, sight = fresh_catalog(), Sight(request, self.admin_site)
        if object_id is not None:
            exposure = self.get_object(request, unquote(object_id))
            if not self.has_view_or_change_permission(request, exposure):
                raise PermissionDenied
            return exposure and Subject(catalog, exposure, sight, is_new=False)
        if not self.has_add_permission(request):
            raise PermissionDenied
        exposure = draft(catalog, request.GET.get("model", ""), request.GET.get("family", ""))
        if exposure is None or exposure.name in catalog.exposures:
            return None
        if not self._opens(request, exposure):
            raise PermissionDenied
        return Subject(catalog, exposure, sight, is_new=True)

    def _save(self, request: HttpRequest, form: ExposureForm) -> HttpResponse:
        subject, record = form.subject, form.exposure
        # A first narrowing is told as a change to what the code declares.
        old = None if subject.is_new and not subject.declared else subject.exposure
        with translation.override(settings.LANGUAGE_CODE):  # Everyone reads the one history.
            said = " ".join(wording.changes(old, record, subject.model)) or _("No fields changed.")
        with transaction.atomic(using=router.db_for_write(Exposure)):
            record.save(force_insert=subject.is_new, force_update=not subject.is_new)
            (self.log_addition if subject.is_new else self.log_change)(request, record, said)
        line = overview.family_line(form.after, record.name.lower(), subject.model)
        for warning in (*line.problems, *line.notices):
            self.message_user(request, warning, messages.WARNING)
        return (self.response_add if subject.is_new else self.response_change)(request, record)

    def _render(
        self, request: HttpRequest, subject: Subject, form: ExposureForm | None, context: Any
    ) -> HttpResponse:
        stored = None if subject.is_new else subject.exposure
        model, declared = subject.model, subject.declared
        groups = {
            _("About"): ("name", "enabled", "description"),
            _("Options"): ("with_url", "ttl_ms"),
        }
        shown = form.fields if form else ()
        layout: Any = [
            (title, {"fields": [name for name in names if name in shown]})
            for title, names in groups.items()
        ]
        adminform = AdminForm(form or forms.Form(), layout, {})  # type: ignore[arg-type]
        about, options = adminform
        name = subject.exposure.name.lower()
        title = _("Limit %s") if declared else _("Expose %s")
        context = {
            **self.admin_site.each_context(request),
            "title": title % (model._meta.verbose_name_plural if model else name),
            "subtitle": name if stored or declared else None,
            "adminform": adminform,
            "form": form,
            "about": about,
            "options": options,
            "subject": subject,
            "line": stored and overview.family_line(subject.catalog, name, model),
            "in_code": declared and capfirst(wording.policy(declared.policy, model)),
            "sees_part": form and not subject.sight.sees_every_row(model),
            "errors": form.errors if form and not form.confirmation else (),
            "object_id": stored and stored.pk,
            "original": stored,
            "is_popup": False,
            "media": self.media,
            "inline_admin_formsets": [],
            "show_save": form is not None,
            "show_save_and_continue": form is not None,
            "show_save_and_add_another": False,
            **context,
        }
        url = request.get_full_path()  # With none, a save would scroll to where a preview did.
        return self.render_change_form(request, context, not stored, bool(stored), url, stored)

    def render_delete_form(self, request: HttpRequest, context: Any) -> Any:
        after, widenings = _deleting(context["object"])
        context["widened"] = [one.family.title for one in widenings if not one.target]
        context["public"] = public_statements(after, widenings)
        return super().render_delete_form(request, context)


def _deleting(exposure: Exposure) -> tuple[Catalog, list[reach.Widening]]:
    """The catalog without this exposure, and what shows more there: a limit may go with it."""
    before = fresh_catalog()
    after = Catalog([one for one in before.exposures.values() if one.name != exposure.name])
    return after, reach.widenings(before, after)
