from django.apps import AppConfig


class Config(AppConfig):
    name = "tests.admin.testapp"
    label = "picker"
