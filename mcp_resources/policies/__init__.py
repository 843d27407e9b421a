"""Policies: who sees which rows, and which of their fields."""

from mcp_resources.policies.admin import SameAsAdmin
from mcp_resources.policies.base import Policy
from mcp_resources.policies.guardian import Guardian
from mcp_resources.policies.standard import (
    ModelPermission,
    ObjectPermission,
    Owner,
    Public,
    SignedIn,
    Via,
    Where,
)

__all__ = [
    "Guardian",
    "ModelPermission",
    "ObjectPermission",
    "Owner",
    "Policy",
    "Public",
    "SameAsAdmin",
    "SignedIn",
    "Via",
    "Where",
]
