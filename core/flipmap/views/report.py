"""The report: one HTML page with no script, which asks for no other file."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from importlib.metadata import version
from itertools import zip_longest

import altair as alt
import pandas as pd

from flipmap.audit.result import Audit
from flipmap.errors import logger
from flipmap.views.findings import case_html, finding_chart
from flipmap.views.palette import Palette
from flipmap.views.summary import TEMPLATES, Summary

_CHART_WIDTH = 420
_MOST_CASES = 5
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


def report_html(
    title: str,
    audit: Audit | None,
    sections: Sequence[Section] = (),
    *,
    lead: str = "",
    about: str = "",
    examples: int = _MOST_CASES,
) -> str:
    """The audit's summary and evidence, and then the `sections`. `lead` stands above them, `about` below."""
    findings = audit.findings if audit else []
    charts = [chart for finding in findings if (chart := finding_chart(finding.chart))]
    charts += [chart for section in sections for chart in section.charts]
    palette = Palette.of(each.label for each in audit.scorecard.classes) if audit else Palette(())
    return TEMPLATES.get_template("report.html").render(
        title=title,
        lead=lead,
        about=f"{about} Written by Flipmap {version('flipmap')} on {date.today()}.",
        summary=audit and Summary(audit),
        sections=sections,
        cases=lambda finding: [
            case_html(case, palette) for case in finding.cases[: min(examples, _MOST_CASES)]
        ],
        next_chart=zip_longest(_drawn(charts), charts).__next__,
        figures=_figures,
        as_json=partial(json.dumps, indent=2, ensure_ascii=False, default=str),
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
