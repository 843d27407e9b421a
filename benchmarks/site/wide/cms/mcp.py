from wagtail.models import Page

from mcp_resources import ModelResource, register
from mcp_resources.policies import SignedIn


@register(Page)
class PageResource(ModelResource):
    fields = ["title", "page_type", "full_url", "locale", "parent", "content", "children"]
    policy = SignedIn()
