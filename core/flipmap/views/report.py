"""The report: one HTML page with no script, which asks for no other file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources

import altair as alt
import jinja2
import pandas as pd
import vl_convert

_CHART_WIDTH = 280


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
    return template.render(
        title=title, about=about, headline=headline, sections=sections, svg=_svg, as_json=_as_json
    )


def _svg(chart: alt.LayerChart) -> str:
    # As in the app, a chart's height includes its axes and its legend.
    spec = {
        "width": _CHART_WIDTH,
        **chart.to_dict(),
        "autosize": "fit-y",
        "config": {"view": {"stroke": None}},
    }
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def _as_json(settings: Mapping[str, object]) -> str:
    return json.dumps(settings, indent=2, ensure_ascii=False, default=str)
