"""With the toolkit's own classes, not even a superuser can delete a user who has a token.

Not named admin.py: the toolkit's admin module must be loading already when this is imported.
"""

from oauth2_provider import admin as toolkit

from mcp_resources.cascades import DeletedWithOwner


class AccessTokenAdmin(DeletedWithOwner, toolkit.AccessTokenAdmin):  # type: ignore[misc]
    pass


class RefreshTokenAdmin(DeletedWithOwner, toolkit.RefreshTokenAdmin):  # type: ignore[misc]
    pass


class GrantAdmin(DeletedWithOwner, toolkit.GrantAdmin):  # type: ignore[misc]
    pass


class ApplicationAdmin(toolkit.ApplicationAdmin):  # type: ignore[misc]
    view_on_site = False  # That page is among the toolkit's URLs, which are not mounted.
