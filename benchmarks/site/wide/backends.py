from django.contrib.auth.backends import BaseBackend


class OwnerBackend(BaseBackend):
    """Rules row by row and makes no query, as a django-rules predicate would."""

    def has_perm(self, user_obj, perm, obj=None):
        return getattr(obj, "owner_id", None) == user_obj.pk
