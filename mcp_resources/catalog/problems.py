from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """A mistake in a declaration. An error keeps the whole declaration from being served."""

    id: str
    message: str
    hint: str

    @property
    def is_error(self) -> bool:
        return self.id.startswith("E")


class Mistake(Exception):
    def __init__(self, id: str, message: str, hint: str) -> None:
        super().__init__(message)
        self.problem = Problem(id, message, hint)


@contextmanager
def noting(problems: list[Problem]) -> Iterator[None]:
    """Whatever the block raises becomes a problem, so that it stops only its own declaration."""
    try:
        yield
    except Mistake as mistake:
        problems.append(mistake.problem)
    except Exception as error:
        hint = "Check the type of each option, and any method that it overrides."
        problems.append(Problem("E017", f"The declaration raised {error!r}.", hint))
