"""An audit in brief. The page, the report, its Markdown and the terminal all lay out this one summary."""

from collections.abc import Callable
from dataclasses import dataclass

import jinja2

from flipmap.audit.finding import Finding
from flipmap.audit.result import Audit, FindingChange
from flipmap.catalog.commands import command
from flipmap.catalog.scorecard import ClassScore, Scorecard
from flipmap.models.names import model_name
from flipmap.stats.estimates import Estimate
from flipmap.stats.metrics import title
from flipmap.views.diff import plain
from flipmap.views.figures import SHARE, interval
from flipmap.wording import counted

_TONES = {"Not safe to ship": "error", "Safe to ship": "success", "No serious fault": "info"}


@dataclass(frozen=True)
class ShownScore:
    name: str
    value: Estimate
    baseline: Estimate | None = None


@dataclass(frozen=True)
class CheckState:
    """`state` is the severity of its worst finding, or why it has none."""

    name: str
    state: str
    asks: str = ""


@dataclass(frozen=True)
class Summary:
    """A page gives `reword`, which calls the flags in a message by the names of its controls."""

    audit: Audit
    reword: Callable[[str], str] = str

    @property
    def tone(self) -> str:
        return _TONES.get(self.audit.headline, "warning")

    @property
    def facts(self) -> dict[str, str]:
        audit, rows = self.audit, counted(self.audit.rows, "row")
        if audit.trained_on:
            rows += f", of which a model was trained on {audit.trained_on:,}"
            rows += "" if audit.scores_training_rows else ": the scores leave those out"
        flags = {key: audit.decision.get(key) for key in ("metric", "threshold", "min_confidence", "unknown")}
        facts = {
            "Model": model_name(audit.model, [audit.baseline or ""]),
            "Baseline": audit.baseline and model_name(audit.baseline, [audit.model]),
            "Data": f"{audit.data} ({rows})",
            "Judged with": command(**flags).removeprefix("flipmap").strip(),
        }
        return {name: fact for name, fact in facts.items() if fact}

    @property
    def scores(self) -> list[ShownScore]:
        """The leading metric first. With a baseline, they are as the gate compared them."""
        audit = self.audit
        compared = audit.comparison.metrics if audit.comparison and audit.accuracy.n else ()
        own = audit.scorecard.scores or {"accuracy": audit.accuracy, "macro_f1": audit.macro_f1}
        scores = {name: ShownScore(name, value) for name, value in own.items() if value.n}
        scores |= {metric.name: ShownScore(metric.name, metric.after, metric.before) for metric in compared}
        return list(scores.values())

    @property
    def checks(self) -> list[CheckState]:
        audit = self.audit
        worst_last = sorted(audit.findings, key=lambda finding: finding.rank, reverse=True)
        states = {result.name: "not run" for result in audit.skipped}
        states |= {result.name: "passed" for result in audit.passed}
        states |= {finding.check: finding.severity for finding in worst_last}
        return [
            *(CheckState(each.name, states.get(each.name, "dismissed"), each.asks) for each in audit.checks),
            *(CheckState(name, "waiting") for name in audit.pending),
            *(CheckState(name, "not asked") for name in audit.not_asked),
        ]

    @property
    def untested(self) -> list[str]:
        audit = self.audit
        names: dict[str, list[str]] = {}
        for result in audit.skipped:
            names.setdefault(str(result.why_not), []).append(result.name)
        checks = [f"{', '.join(skipped)}: {why}" for why, skipped in names.items()]
        if audit.not_asked:
            checks.append(f"Not asked for: {', '.join(audit.not_asked)}.")
        no_baseline = ["Whether it is worse than the model in use: no baseline was given."]
        gaps = audit.comparison.gate.untested if audit.comparison else no_baseline
        return list(map(self.reword, [*gaps, *checks, *audit.notes]))

    def marks(self, finding: Finding) -> list[str]:
        """How it stands beside the baseline, and its severity."""
        change = self._change(finding)
        return [change.change, finding.severity] if change else [finding.severity]

    def evidence(self, finding: Finding) -> str:
        """Its count and interval, and the baseline's rate."""
        span = interval(finding.low, finding.high, ".0%")
        said = f"{finding.failed:,} of {finding.tested:,}, 95% interval {span}"
        change = self._change(finding)
        if change is None or change.baseline_rate is None:
            return said
        return f"{said}; the baseline has {change.baseline_rate:.0%}"

    def _change(self, finding: Finding) -> FindingChange | None:
        """A fault of the data is the same for both models."""
        of_data = {result.name for result in self.audit.checks if result.is_about_data}
        return None if finding.check in of_data else self.audit.changes.get(finding.id)

    def html(self, *parts: str, **values: object) -> str:
        """Macros of `summary.html`, one below the other."""
        macros = TEMPLATES.get_template("summary.html").module
        return (
            f'<div class="fm-stack">{"".join(getattr(macros, part)(self, **values) for part in parts)}</div>'
        )

    def markdown(self) -> str:
        """Every value is escaped, so that a text cannot become a link, an image or a mention."""
        return TEMPLATES.overlay(finalize=plain, cache_size=0).get_template("summary.md").render(summary=self)


def with_interval(value: Estimate) -> str:
    return f"{value.mean:{SHARE}} ({interval(value.low, value.high, SHARE)})" if value.n else "unknown"


def heading(metric: str) -> str:
    return title(metric)[0].upper() + title(metric)[1:]


def weakest_first(card: Scorecard) -> list[ClassScore]:
    """The classes by their recall. Those with no rows come last."""
    return sorted(card.classes, key=lambda each: (not each.recall.n, each.recall.mean))


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("flipmap.views"),
    autoescape=jinja2.select_autoescape(),
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {each.__name__: each for each in (with_interval, heading, weakest_first, counted)}
