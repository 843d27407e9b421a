from mcp_resources import ModelResource, register
from mcp_resources.policies import ModelPermission, Owner, SignedIn, Where
from project.blog.models import Article, Author


@register(Article)
class ArticleResource(ModelResource):
    description = "Growing advice from the blog. Drafts show to their author and to editors."
    fields = ["title", "body", "status", "author", "tags", "cover", "published_on", "updated_at"]
    policy = Where(status="published") | Owner("author__user") | ModelPermission()
    title_field = "title"
    search_fields = ["title", "body"]
    with_url = True


@register(Author)
class AuthorResource(ModelResource):
    description = "The people who write the blog."
    fields = ["name", "bio", "articles"]
    policy = SignedIn()
    title_field = "name"
    search_fields = ["name"]
