"""Our side against itself: more rows, more families, Guardian, and the cost of starting."""

import statistics
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from benchmarks import calls, data
from benchmarks.calls import BenchmarkError, Call
from benchmarks.chart import Panel
from benchmarks.databases import CONNECTIONS, DATABASES, Database, start_engine
from benchmarks.load import Case, describe_noise, measure
from benchmarks.options import Options
from benchmarks.report import Report, Table
from benchmarks.sites import SERVERS, Site

SMALL, LARGE = "10,000 rows", "1,000,000 rows"
FEW, MANY = "3 families", "300 families"
OWNER, GUARDIAN = "Owner", "Guardian, 100,000 grants"
# The work, the usual site, the larger one, and the goal for the ratio of their times.
COMPARISONS = [
    ("row", SMALL, LARGE, 1),
    ("first page", SMALL, LARGE, 1),
    ("last page", SMALL, LARGE, 1),
    ("row", FEW, MANY, 1),
    ("row", OWNER, GUARDIAN, 1.5),
    ("first page", OWNER, GUARDIAN, 1.5),
]
WALKERS = 3


def make_sites(create: Callable[[str], Database]) -> dict[str, Site]:
    small = Site("ours", create("small"))
    owned = Site("ours", create("grants"), rows=100_000, apps=("guardian",))
    return {
        SMALL: small,
        LARGE: Site("ours", create("large"), rows=1_000_000),
        FEW: small,
        MANY: replace(small, families=300),
        OWNER: owned,
        GUARDIAN: replace(owned, policy="guardian"),
    }


def walk_to_last_page(port: int, user: int, token: str, rows: int) -> Call:
    """Follow `next` to the end, and check that it passed each of the user's rows once."""
    seen: list[int] = []
    expected = list(data.keys_of(user, rows))
    uri = calls.COLLECTION
    while uri and len(seen) < len(expected):
        call = Call(token, "resources/read", {"uri": uri})
        document = call.document(port)
        keys = tuple(key for key, _ in calls.rows_in(document))
        if len(keys) != data.PAGE:
            raise BenchmarkError(f"{uri} holds {len(keys)} rows, not {data.PAGE}.")
        seen += keys
        uri = document.get("next")
    if seen != expected:
        raise BenchmarkError(f"Following `next` did not give user {user}'s rows, in order.")
    return replace(call, keys=keys)


def requests_for(work: str, port: int, tokens: list[str], rows: int) -> list[Call]:
    if work == "row":
        return calls.read_rows("ours", tokens, rows)
    if work == "first page":
        return calls.read_first_pages("ours", tokens, rows)
    walkers = enumerate(tokens[:WALKERS], start=1)
    return [walk_to_last_page(port, user, token, rows) for user, token in walkers]


def start_cases(
    stack: ExitStack, sites: dict[str, Site], tokens: dict[Site, list[str]], server: str
) -> list[Case]:
    """Two cases for each comparison, side by side."""
    ports = {site: stack.enter_context(site.serve(server)).port for site in tokens}
    for site, port in ports.items():
        calls.check_refusals(port, "ours", tokens[site])
    cases = []
    for work, usual, larger, _ in COMPARISONS:
        for name in (usual, larger):
            site = sites[name]
            labels = {"database": site.database.engine, "server": server, "site": name}
            requests = requests_for(work, ports[site], tokens[site], site.rows)
            cases.append(Case({**labels, "work": work}, ports[site], requests))
    return cases


def add_comparisons(report: Report, table: Table, cases: list[Case]) -> None:
    place = [DATABASES[cases[0].labels["database"]], SERVERS[cases[0].labels["server"]]]
    for n, (work, usual, larger, goal) in enumerate(COMPARISONS):
        before, after = (case.milliseconds() for case in cases[2 * n : 2 * n + 2])
        figures = [f"{after:.2f}", f"{before:.2f}", f"{after / before:.2f}x", f"{goal}x"]
        table.rows.append([*place, work, f"{larger}, against {usual}", *figures])
        title = f"Read the {work}: {', '.join(place)}"
        report.panels.append(Panel(title, {usual: before, larger: after}, larger, "{:.2f} ms"))
    report.figures += [case.summary() for case in cases]


def add_startup(report: Report, database: Database, rounds: int) -> None:
    ours, bare = Site("ours", database), Site("floor", database)
    # This first start also writes the bytecode.
    loaded = ours.run("benchmarks.site.startup")["modules"]
    shared = [name for name in loaded if name.split(".")[0] in {"rest_framework", "channels"}]
    starts = {"ours": (ours, []), "shared": (bare, shared), "bare": (bare, [])}
    times: dict[str, list[float]] = {name: [] for name in starts}
    for _ in range(rounds):
        for name, (site, modules) in starts.items():
            times[name].append(site.run("benchmarks.site.startup", *modules)["ms"])
    median = {name: statistics.median(values) for name, values in times.items()}
    rows = [
        ["Without mcp_resources", f"{median['bare']:.0f}", ""],
        ["Added in all", f"{median['ours'] - median['bare']:.0f}", ""],
        ["Added beyond DRF and Channels", f"{median['ours'] - median['shared']:.0f}", "30"],
    ]
    report.tables.append(Table("django.setup()", ["", "ms", "Goal"], rows))
    report.figures += [
        {"work": "setup", "site": name, "median_ms": median[name], "runs": values}
        for name, values in times.items()
    ]
    report.method.append(
        f"django.setup(): medians of {rounds} interleaved fresh processes. The baseline for the "
        f"last row imports the {len(shared)} modules of DRF and Channels that our start loads."
    )


def run(options: Options) -> Report:
    seconds, clients = options.duration, options.clients or 1
    header = ["Database", "Server", "Read", "Comparison", "ms", "Against, ms", "Ratio", "Goal"]
    table = Table("Time for one request", header)
    method = [
        f"Medians of {options.rounds} interleaved runs of wrk, {seconds} s each, with {clients} "
        "at a time; a run's figure is its median latency. Answers are checked first.",
        f"{data.USERS} users own equal shares of each table, which has only Django's default "
        f"indexes. The last pages are those of {WALKERS} users, reached by following `next`.",
        "Guardian and Owner read one table of 100,000 rows, each granted to its owner in "
        "guardian's generic table. The other families are proxies of the same model.",
        CONNECTIONS[options.connections],
    ]
    report = Report(method, [table], [])
    measured = []
    for engine in options.databases:
        with start_engine(engine, options.connections) as create:
            sites = make_sites(create)
            tokens = {site: site.prepare() for site in dict.fromkeys(sites.values())}
            # gunicorn adds the least time of its own, so it hides the least of a difference.
            for server in options.servers or ["gunicorn"]:
                with ExitStack() as stack:
                    cases = start_cases(stack, sites, tokens, server)
                    measure(cases, seconds=seconds, rounds=options.rounds, clients=clients)
                add_comparisons(report, table, cases)
                measured += cases
    method.append(describe_noise(measured))
    with start_engine("sqlite", options.connections) as create:
        add_startup(report, create("startup"), 2 * options.rounds + 1)
    return report
