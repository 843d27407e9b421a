import uuid

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils.translation import gettext_lazy as _


class Member(AbstractBaseUser):
    """No permissions, no groups, no is_staff, and is_active only as an attribute."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    email = models.EmailField(unique=True)

    objects = BaseUserManager()

    USERNAME_FIELD = "email"


class Memo(models.Model):
    owner = models.ForeignKey(Member, models.CASCADE)
    text = models.CharField(max_length=100)
    urgent = models.CharField(max_length=1, choices=[("y", _("Yes"))], default="y")
    changed = models.DateTimeField(auto_now=True)
