"""What open streams cost, how soon they hear of a change, and what a save pays for it."""

import asyncio
import json
import os
import random
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median, quantiles
from typing import Any

import psutil

from benchmarks import calls, data
from benchmarks.calls import BenchmarkError
from benchmarks.databases import CONNECTIONS, DATABASES, Database, start_engine
from benchmarks.listeners import Listener, arrivals, close_streams, open_streams
from benchmarks.options import Options
from benchmarks.report import Report, Table
from benchmarks.sites import ARGUMENTS, SERVERS, SIDES, Site
from tests.harness import ROOT, Redis, Server

SETTINGS = "benchmarks.site.streams.settings"
APPS = ("guardian", "benchmarks.site.streams")
STREAMING_SIDES = ("ours", "stateless", "drf")
SHARED = 2  # An order that is paid.
WARM = 20  # Streams opened first, so that imports and threads are not counted as a stream's.
POLICIES = {"shared": "Where", "granted": "Guardian"}

Ask = Callable[..., Any]
Figure = dict[str, Any]


def environment(site: Site, redis: str, *, asgi: bool) -> dict[str, str]:
    return site.environment(asgi=asgi) | {"DJANGO_SETTINGS_MODULE": SETTINGS, "BENCH_REDIS": redis}


def serve(site: Site, kind: str, redis: str = "") -> Server:
    env, app = environment(site, redis, asgi=True), "benchmarks.site.asgi:application"
    return Server(kind, settings=SETTINGS, env=env, app=app, args=ARGUMENTS[kind])


@contextmanager
def worker(site: Site, redis: str = "") -> Iterator[Ask]:
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.site.streams.worker"],
        cwd=ROOT,
        env=os.environ | environment(site, redis, asgi=False),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def ask(*job: Any) -> Any:
            assert process.stdin and process.stdout
            print(json.dumps(job), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise BenchmarkError(f"The worker failed at {job[0]}.")
            return json.loads(answer)

        yield ask


def connections(process: psutil.Process, database: Database) -> int:
    if database.engine == "sqlite":  # Each holds the log open. The main file's handles linger.
        names = [file.path for file in process.open_files()]
        return names.count(f"{database.name}-wal") or names.count(database.name)
    ports = [one.raddr.port for one in process.net_connections() if one.raddr]
    return ports.count(database.address["PORT"])


async def idle(
    server: Server, database: Database, wanted: list[tuple[str, str]]
) -> tuple[list[Listener], Figure]:
    process = psutil.Process(server.pid)
    listeners = await open_streams(server.port, wanted[:WARM])
    before = process.memory_info().rss
    listeners += await open_streams(server.port, wanted[WARM:])
    await asyncio.sleep(3)
    return listeners, {
        "streams": len(wanted),
        "kb": (process.memory_info().rss - before) / (len(wanted) - WARM) / 1000,
        "threads": process.num_threads(),
        "connections": connections(process, database),
    }


async def delay(ask: Ask, key: int, listeners: list[Listener]) -> float:
    """Milliseconds from the start of a save until the last of the listeners is told."""
    for one in listeners:
        one.expect()
    started = await asyncio.to_thread(ask, "save", key)
    return (max(await arrivals(listeners)) - started) * 1000


@contextmanager
def reading(port: int, call: calls.Call) -> Iterator[list[float]]:
    """Reads a row every 20 ms meanwhile, and gives the milliseconds that each took."""
    taken: list[float] = []
    done = threading.Event()

    def repeat() -> None:
        while not taken or not done.wait(0.02):
            started = time.monotonic()
            call.document(port)
            taken.append((time.monotonic() - started) * 1000)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield taken
        finally:
            done.set()
        running.result()


async def live(server: Server, site: Site, ask: Ask, tokens: list[str], rounds: int) -> Figure:
    own = [(token, f"{calls.COLLECTION}/{key}") for key, token in enumerate(tokens, start=1)]
    listeners, figure = await idle(server, site.database, own)
    await delay(ask, 1, listeners[:1])  # The worker connects to Redis.
    delays = []
    for index in random.Random(0).choices(range(len(tokens)), k=100 * rounds):
        delays.append(await delay(ask, index + 1, [listeners[index]]))
        await asyncio.sleep(0.02)
    figure |= {"median_ms": median(delays), "p95_ms": quantiles(delays, n=20)[-1]}
    await close_streams(listeners)

    many = len(tokens) // 10
    listeners = await open_streams(server.port, [own[SHARED - 1]] * many)
    figure["one_credential_ms"] = median([await paced(ask, listeners) for _ in range(rounds)])
    await close_streams(listeners)

    for family in POLICIES:
        uri = f"django://shop/{family}/{SHARED}"
        listeners = await open_streams(server.port, [(token, uri) for token in tokens[:many]])
        with reading(server.port, calls.read_row("ours", tokens[0], 1)) as reads:
            figure[f"{family}_ms"] = median([await paced(ask, listeners) for _ in range(rounds)])
        figure[f"{family}_slowest_read_ms"] = max(reads)
        await close_streams(listeners)
    return figure


async def paced(ask: Ask, listeners: list[Listener]) -> float:
    await asyncio.sleep(0.3)
    return await delay(ask, SHARED, listeners)


def saves(site: Site, redis: str, rounds: int) -> Iterator[Figure]:
    for audience, url in [("nobody", ""), ("a hub", ""), ("Redis", redis)]:
        with worker(site, url) as ask:
            if audience == "a hub":
                ask("start_hub")
            for pace, pairs, pause in [("back to back", 150, 0), ("10 ms apart", 30, 0.01)]:
                bare, ours, aside = ask("time_saves", pairs * rounds, pause)
                figure = {"us": bare * 1e6, "added": ours / bare - 1, "aside_us": aside * 1e6}
                yield {"heard by": audience, "pace": pace} | figure


async def idle_side(site: Site, kind: str, count: int) -> Figure:
    tokens = site.prepare()
    keys = range(1, count + 1)
    wanted = [(tokens[data.owner(key) - 1], f"{calls.COLLECTION}/{key}") for key in keys]
    with serve(site, kind) as server:
        listeners, figure = await idle(server, site.database, wanted)
        await close_streams(listeners)
    return figure


def run(options: Options) -> Report:
    count = options.clients or data.BLOCK
    if not 20 * WARM <= count <= data.BLOCK:
        raise BenchmarkError(f"--clients is the number of streams: {20 * WARM} to {data.BLOCK}.")
    kinds = [kind for kind in options.servers or SERVERS if kind != "gunicorn"]
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # The servers inherit it.
    ours, costs, peers = [], [], []
    for engine in options.databases:
        with start_engine(engine, options.connections) as create, Redis() as redis:
            site = Site("ours", create("streams"), apps=APPS)
            site.prepare()
            with worker(site, redis.url) as ask:
                tokens = ask("add_users", count, SHARED, count // 10)
                ask("analyze")
                for kind in kinds:
                    with serve(site, kind, redis.url) as server:
                        figure = asyncio.run(live(server, site, ask, tokens, options.rounds))
                    ours.append({"database": engine, "server": kind} | figure)
                    print(ours[-1], file=sys.stderr)
            costs += [{"database": engine} | one for one in saves(site, redis.url, options.rounds)]
    with start_engine("sqlite", options.connections) as create:
        for side in (side for side in STREAMING_SIDES if side in options.sides):
            site = Site(side, create(side))
            for kind in kinds:
                figure = asyncio.run(idle_side(site, kind, count // 10))
                peers.append({"side": side, "server": kind} | figure)
    return Report(method(options), tables(count, ours, costs, peers), [*ours, *costs, *peers])


def tables(count: int, ours: list[Figure], costs: list[Figure], peers: list[Figure]) -> list[Table]:
    many = f"{count // 10:,}"
    rows = [
        (f"{count:,} idle streams: KB each", "kb", "40"),
        ("Threads", "threads", "20"),
        ("Database connections", "connections", "none for a stream"),
        ("Save to notification, each on its own row: median ms", "median_ms", ""),
        ("p95 ms", "p95_ms", "25"),
        (f"One row, {many} streams of one credential: ms", "one_credential_ms", "250"),
    ]
    for family, policy in POLICIES.items():
        rows.append((f"One row, {many} users, under `{policy}`: ms", f"{family}_ms", "1,500"))
        rows.append(("The slowest read meanwhile: ms", f"{family}_slowest_read_ms", ""))
    setups = [f"{SERVERS[one['server']]}, {DATABASES[one['database']]}" for one in ours]
    return [
        Table(
            "Streams",
            ["", *setups, "Goal: at most"],
            [[name, *(f"{one[key]:,.0f}" for one in ours), goal] for name, key, goal in rows],
        ),
        Table(
            "The cost added to a save (goal: under 5%)",
            ["Database", "Heard by", "Saves", "µs without us", "Added", "µs on other threads"],
            [
                [
                    *(DATABASES[one["database"]], one["heard by"], one["pace"]),
                    *(f"{one['us']:.0f}", f"{one['added']:+.1%}", f"{one['aside_us']:.0f}"),
                ]
                for one in costs
            ],
        ),
        Table(
            f"{many} idle streams, beside the peers that stream",
            ["Side", "Server", "KB each", "Threads", "Database connections"],
            [
                [SIDES[one["side"]], SERVERS[one["server"]]]
                + [f"{one[key]:,.0f}" for key in ("kb", "threads", "connections")]
                for one in peers
            ],
        ),
    ]


def method(options: Options) -> list[str]:
    return [
        "One server process, with the sweep always under way. Each idle stream has its own user, "
        "token and row. Memory is the growth of the server's resident set, its sockets' objects "
        "included.",
        "Saves come from another process through Redis pub/sub. A delay runs from the start of "
        f"save() to the arrival of the last notification: {100 * options.rounds} saves for the "
        f"percentiles, and the median of {options.rounds} for one row's many streams.",
        "A save's cost compares median times in one process, with our hooks on and off in turn. "
        "The processor time of hashing and sending, on other threads, is given apart. "
        "PostgreSQL does not wait for the disk, which makes the share larger.",
        "The peers are compared on SQLite, since a connection for each stream would exhaust "
        "PostgreSQL's, with 20 users and each peer's limit on streams out of the way.",
        CONNECTIONS[options.connections],
    ]
