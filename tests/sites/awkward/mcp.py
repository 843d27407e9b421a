from mcp_resources import ModelResource, register, tool
from mcp_resources.policies import Owner, SignedIn
from tests.sites.awkward.models import Memo


@register(Memo)
class Memos(ModelResource):
    fields = ["text", "urgent", "changed"]
    title_field = "text"
    policy = Owner("owner")


@tool(policy=SignedIn())
def rewrite(request, number: int, text: str):
    Memo.objects.filter(pk=number, owner=request.user).update(text=text)
