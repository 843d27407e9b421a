from django.apps import AppConfig


class Config(AppConfig):
    name = "tests.methods.testapp"
    label = "tools"
