from django.apps import AppConfig, apps


class WagtailConfig(AppConfig):
    name = "mcp_resources.contrib.wagtail"
    label = "mcp_resources_wagtail"

    def ready(self) -> None:
        from mcp_resources import register_base
        from mcp_resources.contrib.wagtail.families import base_for

        for model in apps.get_models():
            if base := base_for(model):
                register_base(model)(base)
