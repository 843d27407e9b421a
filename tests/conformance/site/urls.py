from django.urls import include, path

urlpatterns = [path("", include("mcp_resources.urls"))]
