"""Time mcp_resources beside its peers, and against itself at scale."""

import argparse
import pkgutil
import shutil
import signal
import sys
from importlib import import_module
from pathlib import Path

import pytest

from benchmarks import report, suites
from benchmarks.calls import BenchmarkError
from benchmarks.databases import CONNECTIONS, DATABASES
from benchmarks.options import Options
from benchmarks.sites import SERVERS, SIDES

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]
DEFAULT_SUITES = ["peers", "scale"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add(
        "suites",
        nargs="*",
        type=str.lower,
        default=DEFAULT_SUITES,
        help=f"any of {', '.join(SUITES)} (default: {' '.join(DEFAULT_SUITES)})",
    )
    add("--duration", type=positive, default=1, help="seconds a run (default: 1)")
    add("--rounds", type=positive, default=4, help="runs of each case (default: 4)")
    add("--clients", type=positive, help="requests at a time (default: the suite's own)")
    for name, choices in [("--server", SERVERS), ("--database", DATABASES), ("--side", SIDES)]:
        add(name, action="append", type=str.lower, choices=list(choices), help="may be repeated")
    add(
        "--connections",
        choices=list(CONNECTIONS),
        default="production",
        help="database connections: reused where that is safe (the default), or as Django ships",
    )
    add("--output", type=Path, default=Path(__file__).with_name("results"), help="a folder")
    return parser


def main() -> None:
    parser = make_parser()
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"there is no suite {unknown[0]!r}; choose from {', '.join(SUITES)}")
    if not shutil.which("wrk"):
        parser.error("wrk is not on the PATH (on Debian: apt install wrk)")
    options = Options(
        duration=arguments.duration,
        rounds=arguments.rounds,
        clients=arguments.clients,
        servers=[name for name in SERVERS if name in (arguments.server or [])] or None,
        databases=[name for name in DATABASES if name in (arguments.database or DATABASES)],
        sides=[name for name in SIDES if name in (arguments.side or SIDES)],
        connections=arguments.connections,
    )
    # Unwind as on Ctrl-C, so that the servers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in arguments.suites:
        try:
            results = import_module(f"benchmarks.suites.{name}").run(options)
        # The harness reports a missing program by skipping.
        except (BenchmarkError, pytest.skip.Exception) as error:
            sys.exit(f"{name}: {error}")
        print(report.write(name, results, options, arguments.output), flush=True)
    print(f"Results are in {arguments.output}", file=sys.stderr)


if __name__ == "__main__":
    main()
