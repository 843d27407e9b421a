from django.contrib import admin

from tests.admin.testapp.models import Book, Diary, Shelf

admin.site.register(Shelf, list_display=["name"])
admin.site.register(Book, exclude=["margin", "buyer", "api_key"], view_on_site=False)


@admin.register(Diary)
class DiaryAdmin(admin.ModelAdmin):
    def get_queryset(self, request):
        rows = super().get_queryset(request)
        return rows if request.user.is_superuser else rows.filter(owner=request.user)
