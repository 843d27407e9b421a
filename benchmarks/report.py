"""A suite's results, and their JSON, Markdown and SVG forms."""

import json
import os
import platform
import sqlite3
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from benchmarks.chart import Panel, draw
from benchmarks.options import Options

PACKAGES = {
    "channels",
    "daphne",
    "django",
    "django-guardian",
    "django-mcpz",
    "django-stateless-mcp",
    "djangorestframework",
    "djangorestframework-mcp-server",
    "gunicorn",
    "mcp",
    "psycopg",
    "uvicorn",
}


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return f"### {self.title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


@dataclass
class Report:
    method: list[str]
    tables: list[Table]
    figures: list[dict[str, Any]]
    panels: list[Panel] = field(default_factory=list)


def machine() -> dict[str, str]:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    versions = {each.name.lower(): each.version for each in distributions()}
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "processor": models[0] if models else platform.machine(),
        "cores": str(os.cpu_count()),
        "system": platform.system(),
        "python": platform.python_version(),
        "sqlite": sqlite3.sqlite_version,
        **{name: versions[name] for name in sorted(PACKAGES & versions.keys())},
    }


def write(name: str, report: Report, options: Options, folder: Path) -> str:
    """Write NAME.json, NAME.md and, if there is a chart, NAME.svg. Return the Markdown."""
    folder.mkdir(parents=True, exist_ok=True)
    facts = machine()
    record = {"machine": facts, "options": asdict(options), "method": report.method}
    record["figures"] = report.figures
    (folder / f"{name}.json").write_text(json.dumps(record, indent=1) + "\n")
    parts = [f"## {name}", *(table.markdown() for table in report.tables)]
    if report.panels:
        (folder / f"{name}.svg").write_text(draw(report.panels))
        parts.append(f"![The same figures as bars]({name}.svg)")
    notes = [*report.method, "; ".join(f"{key} {value}" for key, value in facts.items())]
    parts += ["### Method", "\n".join(f"- {note}" for note in notes)]
    markdown = "\n\n".join(parts) + "\n"
    (folder / f"{name}.md").write_text(markdown)
    return markdown
