"""What the command line asks of a suite."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """None leaves the choice to the suite."""

    duration: int
    rounds: int
    clients: int | None
    servers: list[str] | None
    databases: list[str]
    sides: list[str]
    connections: str
