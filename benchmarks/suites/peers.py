"""Requests a second, beside the other MCP packages for Django."""

from contextlib import ExitStack
from itertools import groupby

from benchmarks import calls, data
from benchmarks.chart import Panel
from benchmarks.databases import CONNECTIONS, DATABASES, Database, start_engine
from benchmarks.load import Case, describe_noise, measure
from benchmarks.options import Options
from benchmarks.report import Report, Table
from benchmarks.sites import SERVERS, SIDES, Site

WORKS = {"row": calls.read_rows, "page": calls.read_first_pages}
TITLES = {"row": "Read a row", "page": f"Read a page of {data.PAGE}"}
GOALS = {"daphne": 3, "uvicorn": 3, "gunicorn": 2}


def start_cases(stack: ExitStack, site: Site, server: str, tokens: list[str]) -> list[Case]:
    port = stack.enter_context(site.serve(server)).port
    labels = {"database": site.database.engine, "server": server, "side": site.side}
    if site.side == "floor":
        requests = calls.read_rows(site.side, tokens, data.BLOCK)
        return [Case({**labels, "work": "empty"}, port, requests, marker=None)]
    calls.check_refusals(port, site.side, tokens)
    return [
        Case({**labels, "work": work}, port, make(site.side, tokens, data.BLOCK))
        for work, make in WORKS.items()
    ]


def compare(database: Database, options: Options, *, seconds: int, clients: int) -> list[Case]:
    sites = [Site(side, database) for side in options.sides]
    tokens = [site.prepare() for site in sites]
    measured = []
    for server in options.servers or SERVERS:
        with ExitStack() as stack:
            cases = [
                case
                for site, own_tokens in zip(sites, tokens, strict=True)
                for case in start_cases(stack, site, server, own_tokens)
            ]
            cases.sort(key=lambda case: case.labels["work"])
            measure(cases, seconds=seconds, rounds=options.rounds, clients=clients)
        measured += cases
    return measured


def present(cases: list[Case], sides: list[str]) -> tuple[list[Table], list[Panel]]:
    header = ["Database", "Server", *(SIDES[side] for side in sides), "Over fastest peer", "Goal"]
    tables = {work: Table(f"{TITLES[work]} (requests a second)", header) for work in WORKS}
    panels = []
    for (engine, server), group in groupby(
        cases, key=lambda case: (case.labels["database"], case.labels["server"])
    ):
        found = {(case.labels["side"], case.labels["work"]): case.rate() for case in group}
        place = [DATABASES[engine], SERVERS[server]]
        for work, table in tables.items():
            rates = {side: found[side, "empty" if side == "floor" else work] for side in sides}
            peers = [rate for side, rate in rates.items() if side not in {"ours", "floor"}]
            ratio = f"{rates['ours'] / max(peers):.2f}x" if peers and "ours" in rates else ""
            cells = [f"{rate:,.0f}" for rate in rates.values()]
            table.rows.append([*place, *cells, ratio, f"{GOALS[server]}x"])
            bars = {SIDES[side]: rate for side, rate in rates.items()}
            title = f"{TITLES[work]}: {', '.join(place)} (requests/s)"
            panels.append(Panel(title, bars, SIDES["ours"]))
    return list(tables.values()), panels


def run(options: Options) -> Report:
    seconds, clients = options.duration, options.clients or 8
    cases = []
    for engine in options.databases:
        with start_engine(engine, options.connections) as create:
            cases += compare(create("peers"), options, seconds=seconds, clients=clients)
    tables, panels = present(cases, options.sides)
    method = [
        f"Medians of {options.rounds} interleaved runs of wrk, {seconds} s each, with {clients} "
        "requests at a time. Answers are checked first, and one bad reply fails the suite.",
        f"Every side reads one table of {data.BLOCK:,} rows, owned by {data.USERS} users, after "
        "a token lookup, and returns the same seven fields. Keys and users vary.",
        "One worker, no access log, startproject's middleware, DEBUG off, no rate limit.",
        CONNECTIONS[options.connections],
        describe_noise(cases),
    ]
    return Report(method, tables, [case.summary() for case in cases], panels)
