"""Ten minutes of reads, writes and streams that come and go: does anything grow, or go missing?"""

import asyncio
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from http.client import HTTPException
from itertools import cycle
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.calls import PATH, BenchmarkError
from benchmarks.databases import CONNECTIONS, start_engine
from benchmarks.listeners import Listener, open_streams
from benchmarks.options import Options
from benchmarks.report import Report, Table
from benchmarks.wide import works
from benchmarks.wide.caller import Caller
from benchmarks.wide.sites import JOBS, WideSite
from tests.harness import Redis, free_port

SECONDS = 600
SAMPLES = 120
READERS = 2
VISITORS = 4  # Each opens a stream, hears of a few writes, and leaves.
CROWD = 200  # Streams on one row. Some stay to the end, and some are replaced after each write.
REPLACED = 10
PATIENCE = 15  # Half of SWEEP_SECONDS: the sweep would hide a lost hint.
GROUPS = (works.methods, works.legacy, works.tools, works.policies, works.links, works.wagtail)
GAUGES = ("Memory, MB", "Threads", "Open files and sockets", "Database connections")
FAULTS = ("Wrong replies", "Missed notifications", "Needless notifications", "Lost streams")
FAILURES = (BenchmarkError, HTTPException, OSError)


class SessionListener(Listener):
    """The GET stream of a 2025 session, which is told of earlier changes as it opens."""

    def __init__(self, caller: Caller, uri: str) -> None:
        super().__init__("", uri)
        self.headers = caller.legacy_headers() | {"Host": f"127.0.0.1:{caller.port}"}

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        transport.write(f"GET {PATH} HTTP/1.1\r\n{headers}\r\n".encode())


class Soak:
    def __init__(self, caller: Caller, worker: Any, seconds: int) -> None:
        self.caller, self.worker, self.seconds = caller, worker, seconds
        self.ends_at = time.monotonic() + seconds
        self.counts: Counter[str] = Counter()
        self.delays: list[float] = []
        self.lock = threading.Lock()

    def going(self) -> bool:
        return time.monotonic() < self.ends_at

    def fault(self, kind: str, detail: object, count: int = 1) -> None:
        if count:
            self.counts[kind] += count
            print(f"{kind}: {count}, {detail}", file=sys.stderr)

    def new_caller(self) -> closing[Caller]:
        return closing(replace(self.caller, kept={}))

    async def read(self) -> None:
        with self.new_caller() as caller:
            for work in cycle([work for group in GROUPS for work in group()]):
                if not self.going():
                    return
                try:
                    await asyncio.to_thread(work.run, caller)
                except FAILURES as error:
                    self.fault("Wrong replies", f"{work.name}: {error}")
                self.counts["Checked reads and tool calls"] += 1
                await asyncio.sleep(0.2)

    def write_elsewhere(self, key: int) -> int:
        with self.lock:
            self.worker.stdin.write(f"{key}\n".encode())
            self.worker.stdin.flush()
            return int(self.worker.stdout.readline())

    async def write(self, caller: Caller, key: int, listeners: list[Listener], here: bool) -> None:
        """One write, which each of the listeners must hear of, and the next read must show."""
        for one in listeners:
            one.expect()
        started = time.monotonic()
        if here:
            value = (await asyncio.to_thread(caller.tool, "bump", key=key))["value"]
        else:
            value = await asyncio.to_thread(self.write_elsewhere, key)
        self.counts[f"Writes by {'the server' if here else 'another process'}"] += 1
        heard, missed = await asyncio.wait([one.arrival for one in listeners], timeout=PATIENCE)
        self.counts["Notifications"] += len(heard)
        self.delays += [arrival.result() - started for arrival in heard]
        self.fault("Missed notifications", f"counter {key}", len(missed))
        row = await asyncio.to_thread(caller.read, counter(key))
        self.fault("Wrong replies", f"{row}, not {value}", row["fields"]["value"] != value)

    async def open(self, key: int, count: int) -> list[Listener]:
        self.counts["Streams opened"] += count
        wanted = [(self.caller.credentials["token"], counter(key))] * count
        return await open_streams(self.caller.port, wanted)

    async def open_session(self, caller: Caller, key: int) -> list[Listener]:
        await asyncio.to_thread(caller.initialize)
        await asyncio.to_thread(caller.legacy, "resources/subscribe", uri=counter(key))
        listener, loop = SessionListener(caller, counter(key)), asyncio.get_running_loop()
        await loop.create_connection(lambda: listener, "127.0.0.1", caller.port)
        self.counts["Streams opened"] += 1
        return [listener]

    def drop(self, listeners: list[Listener]) -> None:
        for one in listeners:
            self.fault("Lost streams", one.uri, one.lost)
            self.fault("Needless notifications", one.uri, one.unexpected)
            one.transport.abort()

    async def visit(self, key: int) -> None:
        chance = random.Random(key)
        with self.new_caller() as caller:
            while self.going():
                opening = self.open(key, 1) if key % 2 else self.open_session(caller, key)
                listeners = await opening
                for _ in range(chance.randint(1, 4)):
                    await self.write(caller, key, listeners, chance.random() < 0.5)
                    await asyncio.sleep(0.5 + chance.random())
                self.drop(listeners)

    async def crowd(self, key: int) -> None:
        chance, listeners = random.Random(key), await self.open(key, CROWD)
        with self.new_caller() as caller:
            while self.going():
                await self.write(caller, key, listeners, chance.random() < 0.5)
                self.drop(listeners[-REPLACED:])
                listeners[-REPLACED:] = await self.open(key, REPLACED)
                await asyncio.sleep(2)
        self.drop(listeners)

    async def watch(self, gauge: Callable[[], list[float]]) -> list[list[float]]:
        samples = []
        while self.going():
            samples.append(await asyncio.to_thread(gauge))
            await asyncio.sleep(self.seconds / SAMPLES)
        return samples

    async def run(self, gauge: Callable[[], list[float]]) -> list[list[float]]:
        readers = [self.read() for _ in range(READERS)]
        visitors = [self.visit(key) for key in range(2, VISITORS + 2)]
        return (await asyncio.gather(self.watch(gauge), self.crowd(1), *readers, *visitors))[0]


def counter(key: int) -> str:
    return f"{works.WIDE}/counter/{key}"


def gauges(process: psutil.Process, database_port: int) -> list[float]:
    ports = [one.raddr.port for one in process.net_connections() if one.raddr]
    memory = process.memory_info().rss / 2**20
    return [memory, process.num_threads(), process.num_fds(), ports.count(database_port)]


def make_report(soak: Soak, samples: list[list[float]], after: list[float]) -> Report:
    fifths = [samples[n * len(samples) // 5 : (n + 1) * len(samples) // 5] for n in range(5)]
    header = ["", *(f"Fifth {n}" for n in range(1, 6)), "Highest", "Afterwards"]
    levels = Table("The server, by fifths of the run", header)
    for n, name in enumerate(GAUGES):
        values = [median(sample[n] for sample in fifth) for fifth in fifths]
        values += [max(sample[n] for sample in samples), after[n]]
        levels.rows.append([name, *(f"{value:.1f}".removesuffix(".0") for value in values)])
    counts = dict(sorted(soak.counts.items())) | {name: soak.counts[name] for name in FAULTS}
    counts["From a write to its notification, median ms"] = round(median(soak.delays) * 1000)
    counts["From a write to its notification, longest ms"] = round(max(soak.delays) * 1000)
    totals = Table("Totals", ["", "Count"], [[name, f"{n:,}"] for name, n in counts.items()])
    method = [
        f"{soak.seconds} s on Daphne, PostgreSQL and Redis, with the wide suite's usual site. "
        f"{READERS} clients go round its methods, tools, policies, links and Wagtail pages.",
        f"{VISITORS} clients, of both eras, each open a stream, write a few times, and drop it. "
        f"{CROWD} more streams follow one row, and {REPLACED} are replaced after each write to it.",
        f"A notification is missed if it takes over {PATIENCE} s. Each fifth is a median of "
        "samples. Afterwards is 3 s after the last client left.",
    ]
    series = dict(zip(GAUGES, zip(*samples, strict=True), strict=True))
    return Report(method, [levels, totals], [counts, series])


def run(options: Options) -> Report:
    seconds = options.duration if options.duration > 1 else SECONDS
    with (
        start_engine("postgresql", options.connections) as create,
        Redis() as redis,
        TemporaryDirectory() as media,
    ):
        site, port = WideSite("ours", create("soak"), media=media, redis=redis.url), free_port()
        site.migrate()
        caller = Caller(site, port, site.fill(port))
        with site.server("daphne", port) as server, site.piped(JOBS, "bump") as worker:
            process = psutil.Process(server.pid)

            def gauge() -> list[float]:
                return gauges(process, site.database.address["PORT"])

            print("Soaking.", file=sys.stderr)
            soak = Soak(caller, worker, seconds)
            samples = asyncio.run(soak.run(gauge))
            worker.communicate()
            time.sleep(3)
            soak.counts["Lines in the server's log of errors"] = len(server.log.splitlines())
            print(server.log[-2000:], file=sys.stderr)
            report = make_report(soak, samples, gauge())
    report.method.append(CONNECTIONS[options.connections])
    return report
