"""Running the manual's examples, so that they cannot go stale."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"


def examples(page, heading=None, language="python"):
    """The fenced blocks of a page under docs/, or of the section with this heading.

    Each is padded with the blank lines above it, so that a traceback names the page's own line.
    """
    text = (DOCS / page).read_text(encoding="utf-8")
    found, section = [], None
    for match in re.finditer(r"^```(\w*)\n(.*?)^```$|^#+ ([^\n]+)", text, re.M | re.S):
        if match[3]:
            section = match[3]
        elif match[1] == language and heading in (None, section):
            found.append("\n" * text.count("\n", 0, match.start(2)) + match[2])
    assert found, f"{page} has no {language} example under {heading!r}."
    return found


def run_examples(page, heading=None, **names):
    """Run the Python examples in order, in one namespace seeded with ``names``. Return it."""
    namespace = {"__name__": "example"} | names
    for code in examples(page, heading):
        exec(compile(code, DOCS / page, "exec"), namespace)
    return namespace
