from django.contrib import admin

from benchmarks.site.wide.models import EXTRAS, Ticket


@admin.register(Ticket, *EXTRAS)
class PlainAdmin(admin.ModelAdmin):
    def get_queryset(self, request):
        rows = super().get_queryset(request)
        return rows if request.user.is_superuser else rows.filter(owner=request.user)


by_row = admin.AdminSite(name="by_row")


@admin.register(Ticket, site=by_row)
class RowAdmin(admin.ModelAdmin):
    def has_view_permission(self, request, obj=None):
        return obj is None or obj.owner_id == request.user.pk

    def get_fields(self, request, obj=None):
        return ["title", "state", "points", *(["due"] if obj is None or obj.points else [])]
