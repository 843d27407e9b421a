"""What the site holds at size 1 or 10. Seeding writes it, and answers are held to it."""

import random
from datetime import UTC, datetime, timedelta
from typing import Any

from benchmarks.data import USERS, owner

# Each of these is multiplied by the size.
ROWS = 5_000  # Tickets, tasks and activity entries.
PROJECTS = 200
PEOPLE = 500
LABELS = 100
LABELS_EACH = 5
TOKENS = 10
ARTICLES = 50
BLOCKS = 20
RESTRICTED = 2

LABELLED = 2_000  # The newest tasks. Every task also has label 1.
COUNTERS = 20
FIRST_ARTICLE = 3
STATES = ("open", "started", "done")


def item(key: int, size: int) -> dict[str, Any]:
    """A ticket or a task. Its owner also owns its project, and is among the members."""
    return {
        "title": f"Item {key} {'needle' if key % 1000 == 1 else 'hay'}",
        "state": STATES[key % 3],
        "points": key % 13,
        "due": datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=key % 8000),
        "owner_id": owner(key),
        "project_id": (key - 1) % (PROJECTS * size) + 1,
    }


def mine(rows: int) -> list[int]:
    """The keys of user 1, who makes the calls; highest first."""
    return list(range(1, rows + 1, USERS))[::-1]


def text(size: int) -> str:
    return "".join(f"Line {n:07} of a long and plain text.\n\n" for n in range(5_000 * size))


def html(size: int) -> str:
    return "".join(f"<h2>Part {n}</h2><p>Some <b>bold</b> words.</p>" for n in range(200 * size))


def records(size: int) -> list[dict[str, Any]]:
    return [{"n": n, "tags": ["a", "b"]} for n in range(2_000 * size)]


def blob(size: int) -> bytes:
    return random.Random(0).randbytes(400_000 * size)
