from django.contrib import admin

from project.notes.models import Note, Project


@admin.register(Project)
class ProjectAdmin(admin.ModelAdmin):
    list_display = ["name", "slug"]
    search_fields = ["name"]
    prepopulated_fields = {"slug": ["name"]}
    filter_horizontal = ["members"]


@admin.register(Note)
class NoteAdmin(admin.ModelAdmin):
    list_display = ["title", "project", "owner", "shared", "updated_at"]
    list_filter = ["project", "shared"]
    search_fields = ["title", "body"]
