from django.db.models import Q
from django.http import FileResponse
from django.shortcuts import get_object_or_404, render

from project.blog.models import Article


def readable_articles(user):
    articles = Article.objects.select_related("author")
    if user.has_perm("blog.view_article"):
        return articles
    own = Q(author__user=user) if user.is_authenticated else Q()
    return articles.filter(Q(status=Article.Status.PUBLISHED) | own)


def article_list(request):
    articles = readable_articles(request.user).order_by("-published_on")
    return render(request, "blog/article_list.html", {"articles": articles})


def article_detail(request, slug):
    article = get_object_or_404(readable_articles(request.user), slug=slug)
    return render(request, "blog/article_detail.html", {"article": article})


def cover(request, name):
    """A draft's cover is as private as the draft."""
    article = get_object_or_404(readable_articles(request.user), cover=name)
    return FileResponse(article.cover.open())
