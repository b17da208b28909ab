"""The report: one HTML page with no script, which asks for no other file."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources

import altair as alt
import jinja2
import pandas as pd

from flipmap.errors import logger

_CHART_WIDTH = 280
# In JSON: an escaped backslash, which stays, or a character that no SVG may hold.
_NOT_IN_SVG = re.compile(r"(\\\\)|\\[bf]|\\u00[01].|[\ud800-\udfff\ufffe\uffff]")
_DRAW = """
import json, sys, vl_convert
for spec in sys.stdin.buffer:
    print(json.dumps(vl_convert.vegalite_to_svg(spec.decode(), allowed_base_urls=[])), flush=True)
"""


@dataclass(frozen=True, eq=False)
class Section:
    """`legend` and `cards` are HTML. All else is text, and is escaped."""

    title: str
    summary: str
    notes: Sequence[str] = ()
    advice: str = ""
    charts: Sequence[alt.LayerChart] = ()
    legend: str = ""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    cards_caption: str = ""
    cards: Sequence[str] = ()
    commands: Sequence[str] = ()
    settings: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Headline:
    """A report's first screen. `findings` are a severity's HTML and a title, for the first sections."""

    facts: Mapping[str, str]
    verdict: str
    findings: Sequence[tuple[str, str]] = ()
    rest: str = ""


def report_html(title: str, about: str, headline: Headline, sections: Sequence[Section]) -> str:
    source = resources.files("flipmap.views").joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
    charts = _drawn([chart for section in sections for chart in section.charts])
    return template.render(
        title=title,
        about=about,
        headline=headline,
        sections=sections,
        next_svg=lambda: next(charts, ""),
        figures=_figures,
        as_json=_as_json,
    )


def _drawn(charts: Sequence[alt.LayerChart]) -> Iterator[str]:
    """The charts as SVG, up to the first fault.

    vl_convert aborts its process on a fault, and under any cap on address space, so it gets one of its own.
    """
    specs = "\n".join(map(_spec, charts)).encode()
    child = subprocess.run([sys.executable, "-P", "-c", _DRAW], input=specs, capture_output=True)
    if child.returncode:
        logger.warning("Charts could not be drawn, so the report has their figures instead.")
    return map(json.loads, child.stdout.split(b"\n")[:-1])


def _spec(chart: alt.LayerChart) -> str:
    # As in the app, a chart's height includes its axes and its legend.
    spec = {
        "width": _CHART_WIDTH,
        **chart.to_dict(),
        "autosize": "fit-y",
        "config": {"view": {"stroke": None}},
    }
    return _NOT_IN_SVG.sub(lambda found: found[1] or "\ufffd", json.dumps(spec, ensure_ascii=False))


def _figures(chart: alt.LayerChart) -> list[pd.DataFrame]:
    """The estimates behind a chart. A map has none."""
    tables = map(pd.DataFrame, chart.to_dict()["datasets"].values())
    return [table.round(3).fillna("") for table in tables if "low" in table]


def _as_json(settings: Mapping[str, object]) -> str:
    return json.dumps(settings, indent=2, ensure_ascii=False, default=str)
