from django.apps import apps
from django.contrib import admin
from django.urls import include, path

urlpatterns = [path("admin/", admin.site.urls), path("", include("mcp_resources.urls"))]

if apps.is_installed("wagtail"):
    urlpatterns += [path("cms/", include("wagtail.admin.urls")), path("", include("wagtail.urls"))]
