"""Every path, one call at a time, on a usual input and on one ten times its size."""

import re
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.calls import BenchmarkError
from benchmarks.databases import CONNECTIONS, DATABASES, start_engine
from benchmarks.options import Options
from benchmarks.report import Report, Table
from benchmarks.sites import SERVERS
from benchmarks.wide import works
from benchmarks.wide.caller import Caller
from benchmarks.wide.sites import WideSite
from tests.harness import free_port

SIZES = (1, 10)
FAMILIES = (3, 300)
SHARE = 0.15  # Of --duration, for each kind of work.
HEADER = ["Work", "Usual, ms", "Larger, ms", "Growth", "Queries", "Peak, MB", "Rise, MB"]

Served = tuple[Caller, int]  # And the server's process id.
Figure = dict[str, Any]


def megabytes(pid: int, name: str) -> float:
    found = re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


def sample(work: works.Work, caller: Caller) -> tuple[float, int]:
    caller.seconds = caller.queries = 0
    work.run(caller)
    return caller.seconds * 1000, caller.queries


def measure(work: works.Work, pair: list[Served], options: Options) -> Figure:
    """The two sites take turns, so that a slow spell of the machine falls on both."""
    pid = pair[1][1]
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # The peak starts again from here.
    before = megabytes(pid, "VmRSS")
    rounds, ends_at = [], time.monotonic() + SHARE * options.duration
    while len(rounds) < options.rounds or time.monotonic() < ends_at:
        rounds.append([sample(work, caller) for caller, _ in pair])
    figure: Figure = {"work": work.name, "samples": len(rounds)}
    for name, samples in zip(("usual", "larger"), zip(*rounds, strict=True), strict=True):
        figure[f"{name}_ms"] = statistics.median(ms for ms, _ in samples[1:] or samples)
        # The fewest, since the catalog is read again now and then.
        figure[f"{name}_queries"] = min(queries for _, queries in samples)
    peak = megabytes(pid, "VmHWM")
    growth = figure["larger_ms"] / figure["usual_ms"]
    return figure | {"growth": growth, "peak_mb": peak, "rise_mb": max(0, peak - before)}


def cells(figure: Figure) -> list[str]:
    counted = "{usual_queries}, {larger_queries}" if figure["larger_queries"] else ""
    formats = ["{work}", "{usual_ms:,.1f}", "{larger_ms:,.1f}", "{growth:.1f}x", counted]
    return [text.format(**figure) for text in (*formats, "{peak_mb:.0f}", "{rise_mb:.0f}")]


def add_group(
    report: Report, title: str, group: Iterator[works.Work], pair: list[Served], options: Options
) -> None:
    engine = pair[0][0].site.database.engine
    table = Table(f"{title}: {DATABASES[engine]}", HEADER)
    report.tables.append(table)
    for work in group:
        try:
            figure = measure(work, pair, options)
        except BenchmarkError as error:
            raise BenchmarkError(f"{table.title}, {work.name}: {error}") from None
        report.figures.append({"database": engine, "group": title, **figure})
        table.rows.append(cells(figure))
        print(table.title, *table.rows[-1], sep=" | ", file=sys.stderr)


@contextmanager
def serve(kind: str, *sites: tuple[WideSite, int, dict[str, str]]) -> Iterator[list[Served]]:
    with ExitStack() as stack:
        pair = []
        for site, port, credentials in sites:
            server = stack.enter_context(site.server(kind, port))
            pair.append((stack.enter_context(closing(Caller(site, port, credentials))), server.pid))
        yield pair


def run(options: Options) -> Report:
    kind = (options.servers or ["uvicorn"])[0]
    if kind == "gunicorn":
        raise BenchmarkError("This suite opens streams, so it needs Daphne or uvicorn.")
    method = [
        f"One client, on a kept connection to {SERVERS[kind]}. Medians of at least "
        f"{options.rounds} calls, less the first; the two sizes take turns. Every answer is "
        "checked. A figure is the client's wait, summed where the work takes several requests.",
        "Usual: 5,000 tickets and 5,000 tasks, of which the caller owns a twentieth, and 500 "
        "users. Larger: ten times those, and the second figure in a work's name.",
        "Queries: on the usual site, then the larger; not counted on streams and stdio. Peak: the "
        "larger site's server's resident memory during the work. Rise: how much of that was new.",
        CONNECTIONS[options.connections],
    ]
    report = Report(method, [], [])
    for engine in options.databases:
        with start_engine(engine, options.connections) as create, TemporaryDirectory() as media:
            empty = WideSite("ours", create("wide"), media=media)
            empty.migrate()
            sites, ports = [empty.copy(size) for size in SIZES], [free_port() for _ in SIZES]
            with ThreadPoolExecutor() as pool:
                credentials = list(pool.map(WideSite.fill, sites, ports))
            with serve(kind, *zip(sites, ports, credentials, strict=True)) as pair:
                for title, group in works.GROUPS.items():
                    add_group(report, title, group(), pair, options)
            many = [(replace(sites[0], families=n), free_port(), credentials[0]) for n in FAMILIES]
            with serve(kind, *many) as pair:
                add_group(report, "3 or 300 families", works.families(), pair, options)
    return report
