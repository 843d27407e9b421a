from django.urls import path

from mcp_resources.connect import views

urlpatterns = [
    path("", views.connect, name="connect"),
    path("tokens/<int:key>/revoke/", views.revoke_token, name="revoke-token"),
]
