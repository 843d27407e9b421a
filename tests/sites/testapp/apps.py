from django.apps import AppConfig


class Config(AppConfig):
    name = "tests.sites.testapp"
    label = "sites_test"
