"""What the database holds, as a formula: seeding writes it, and answers are held to it."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

USERS = 20
PAGE = 100
# Larger tables repeat this many rows, so that the database can fill them by copying.
BLOCK = 10_000
FIELDS = ("reference", "customer", "status", "quantity", "total", "paid", "placed_at")


def owner(key: int) -> int:
    return (key - 1) % USERS + 1


def keys_of(user: int, rows: int) -> range:
    """The user's keys, highest first."""
    return range(user, rows + 1, USERS)[::-1]


def fields(key: int) -> dict[str, Any]:
    n = (key - 1) % BLOCK
    return {
        "reference": f"ORD-{n:05}",
        "customer": f"Customer {n * 7 % 997}",
        "status": ("open", "packed", "shipped")[n % 3],
        "quantity": n % 9 + 1,
        "total": Decimal(n * 37 % 90_000 + 100).scaleb(-2),
        "paid": n % 7 > 0,
        "placed_at": datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=n),
    }
