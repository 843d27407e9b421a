import sys

from django.apps import AppConfig
from django.core.checks import register
from django.db.models.signals import pre_migrate
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _

from mcp_resources import pipes

if sys.argv[1:2] == ["mcp_stdio"]:  # Now, because the site's models may print as they load.
    pipes.claim()


class McpResourcesConfig(AppConfig):
    name = "mcp_resources"
    verbose_name = _("AI assistants (MCP)")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from mcp_resources import checks, deployment
        from mcp_resources.catalog.retirement import retire_dropped_fields
        from mcp_resources.changes import writes

        checks.install()
        register(deployment.check_deployment, "mcp_resources", deploy=True)
        writes.install()
        pre_migrate.connect(retire_dropped_fields, sender=self)
        autodiscover_modules("mcp")
