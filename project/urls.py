from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.contrib.staticfiles.views import serve
from django.urls import include, path

from project.blog import views as blog

admin.site.site_header = admin.site.site_title = "Fernhill Seeds"

urlpatterns = [
    path("", blog.article_list, name="home"),
    path("articles/<slug:slug>/", blog.article_detail, name="article"),
    path("media/<path:name>", blog.cover),
    path("accounts/login/", LoginView.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("admin/", admin.site.urls),
    # A real site leaves static files to its web server.
    path("static/<path:path>", serve, {"insecure": True}),
    path("", include("mcp_resources.urls")),
]
