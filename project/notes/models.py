from django.conf import settings
from django.db import models


class Project(models.Model):
    name = models.CharField(max_length=100)
    slug = models.SlugField(unique=True)
    members = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="projects")

    def __str__(self):
        return self.name


class Note(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="notes")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="notes")
    title = models.CharField(max_length=200)
    body = models.TextField(blank=True)
    shared = models.BooleanField(default=False, help_text="Shown to the project's members.")
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self):
        return self.title
