"""Each module has `urlpatterns`, and `issue(user)`, which returns a new bearer token."""
