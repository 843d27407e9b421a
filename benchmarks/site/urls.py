import sys
from importlib import import_module

from django.conf import settings

side = settings.BENCH["side"]
urlpatterns = import_module(f"benchmarks.site.sides.{side}").urlpatterns

if side != "ours" and "mcp_resources" in sys.modules:
    raise RuntimeError(f"The {side} side imported mcp_resources, which could affect its figures.")
