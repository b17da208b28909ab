"""How good are these counterfactuals? Of a run, or of another tool's file."""

from functools import partial
from pathlib import Path

from pages.evaluate import options, results, runs
from pages.parts import current, jobs, layout, widgets
from pages.parts.inputs import ask
from pages.parts.store import workspace


def show() -> None:
    results.question(
        "How good are these counterfactuals?", "Every mean comes with its count and its 95% interval."
    )
    is_file = ask("measure")
    source: str | Path | None
    if is_file:
        source = widgets.upload("measured_file")
    else:
        run = runs.choose(workspace().runs())
        source = run.id if run else None
    call = options.priced_measures([source] if source else [])
    call |= {"source": source, "model": current.model() if ask("rescore") else None}
    jobs.offer("Measure", "evaluate", "Measuring counterfactuals", ready=source is not None, **call)
    table = results.pick(
        "metrics",
        lambda settings: "generation" not in settings if is_file else settings["source"] == source,
        "Measure it again: only what is new takes time.",
    )
    if table is not None:
        results.tables(table)
        rows = partial(workspace().evaluation, table.attrs["evaluation"], "rows")
        layout.download("Download each row's measures", rows, "measures")
