"""Taking standard input and output away from the site's code, for the stdio transport."""

import os
import sys
from functools import cache


@cache
def claim() -> tuple[int, int]:
    """Private descriptors for both. From now on ``print`` goes to stderr, and stdin is empty."""
    source, channel = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout.flush()  # What was printed before now may still be in this buffer.
    return source, channel
