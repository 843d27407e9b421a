from django.apps import AppConfig


class Config(AppConfig):
    name = "tests.protocol.testapp"
    label = "protocol"
