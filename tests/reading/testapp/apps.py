from django.apps import AppConfig


class Config(AppConfig):
    name = "tests.reading.testapp"
    label = "reading"
