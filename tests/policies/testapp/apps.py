from django.apps import AppConfig


class Config(AppConfig):
    name = "tests.policies.testapp"
    label = "perms"
