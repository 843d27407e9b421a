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
