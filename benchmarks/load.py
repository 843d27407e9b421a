"""Checked, interleaved runs of wrk."""

import json
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from benchmarks.calls import BenchmarkError, Call, check_answer

SCRIPT = Path(__file__).with_name("load.lua")
CHECKED = 40


@dataclass
class Case:
    """One kind of work on one running server, and its runs so far."""

    labels: dict[str, str]
    port: int
    calls: list[Call]
    # Each row of a good reply holds this. None accepts any reply with status 200.
    marker: str | None = "ORD-"
    runs: list[dict[str, float]] = field(default_factory=list)

    def __str__(self) -> str:
        return ", ".join(self.labels.values())

    def rates(self) -> list[float]:
        return [run["replies"] / run["seconds"] for run in self.runs]

    def rate(self) -> float:
        return statistics.median(self.rates())

    def milliseconds(self) -> float:
        return statistics.median(run["median_ms"] for run in self.runs)

    def summary(self) -> dict[str, Any]:
        figures = {"per_second": self.rate(), "median_ms": self.milliseconds()}
        return {**self.labels, **figures, "runs": self.runs}


def describe_noise(cases: list[Case]) -> str:
    spreads = [(max(case.rates()) - min(case.rates())) / case.rate() for case in cases]
    return (
        f"Noise: a case's fastest and slowest runs were {statistics.median(spreads):.0%} apart "
        f"at the median, and {max(spreads):.0%} at most."
    )


def check(case: Case, clients: int) -> None:
    """Several at once, so that this also warms the server's threads and connections."""

    def one(n: int) -> None:
        call = case.calls[n % len(case.calls)]
        if case.marker:
            check_answer(case.port, call)
        else:
            call.send(case.port)

    try:
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(one, range(CHECKED)))
    except BenchmarkError as error:
        raise BenchmarkError(f"{case}: {error}") from None


def run_wrk(case: Case, *, seconds: int, clients: int) -> dict[str, float]:
    rows = min(len(call.keys) for call in case.calls) if case.marker else 0
    with NamedTemporaryFile() as requests:
        requests.writelines(call.raw(case.port) + b"\0" for call in case.calls)
        requests.flush()
        command = ["wrk", "-t1", f"-c{clients}", f"-d{seconds}s", "--timeout=30s", f"-s{SCRIPT}"]
        command += [f"http://127.0.0.1:{case.port}", "--", requests.name, case.marker or "-"]
        output = subprocess.check_output([*command, str(rows)], text=True)
    run: dict[str, float] = json.loads(output.splitlines()[-1])
    if run["bad"] or not run["replies"]:
        raise BenchmarkError(f"{case}: {run['bad']} failures in {run['replies']} replies.")
    # This waits behind the requests that wrk abandoned, which would slow the next case.
    case.calls[0].send(case.port)
    return run


def measure(cases: list[Case], *, seconds: int, rounds: int, clients: int) -> None:
    """Run every case once a round, so that a slow spell of the machine falls on all of them."""
    for case in cases:
        check(case, clients)
    for number in range(rounds):
        for case in reversed(cases) if number % 2 else cases:
            case.runs.append(run_wrk(case, seconds=seconds, clients=clients))
    for case in cases:
        print(f"{case}: {case.rate():,.0f}/s, {case.milliseconds():.2f} ms", file=sys.stderr)
