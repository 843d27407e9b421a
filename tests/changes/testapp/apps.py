from django.apps import AppConfig


class Config(AppConfig):
    name = "tests.changes.testapp"
    label = "changes"
