"""A grid of small bar charts, as SVG."""

from dataclasses import dataclass
from html import escape
from math import ceil

COLUMNS = 2
WIDTH = 480
LABELS = 215
BARS = 190
LINE = 20


@dataclass
class Panel:
    title: str
    bars: dict[str, float]
    highlight: str
    value_format: str = "{:,.0f}"


def draw_panel(panel: Panel) -> str:
    longest = max(panel.bars.values())
    parts = [f'<text x="10" y="{LINE}" font-weight="bold">{escape(panel.title)}</text>']
    for line, (label, value) in enumerate(panel.bars.items(), start=2):
        y, width = line * LINE, BARS * value / longest
        colour = "#0b6e4f" if label == panel.highlight else "#a3abb5"
        parts += [
            f'<text x="{LABELS - 6}" y="{y}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LABELS}" y="{y - 12}" width="{width:.1f}" height="15" fill="{colour}"/>',
            f'<text x="{LABELS + width + 6:.1f}" y="{y}">{panel.value_format.format(value)}</text>',
        ]
    return "\n".join(parts)


def draw(panels: list[Panel]) -> str:
    step = (max(len(panel.bars) for panel in panels) + 2) * LINE
    width, height = COLUMNS * WIDTH, ceil(len(panels) / COLUMNS) * step
    groups = "\n".join(
        f'<g transform="translate({n % COLUMNS * WIDTH} {n // COLUMNS * step})">\n'
        f"{draw_panel(panel)}\n</g>"
        for n, panel in enumerate(panels)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#1f2328">\n'
        f'<rect width="100%" height="100%" fill="white"/>\n{groups}\n</svg>\n'
    )
