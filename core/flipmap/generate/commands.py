"""The command line that makes a stored run again."""

from collections.abc import Mapping
from dataclasses import asdict

from flipmap import data as datasets
from flipmap.catalog.commands import command
from flipmap.data.dataset import Dataset
from flipmap.generate.registry import uses_llm
from flipmap.run_settings import Settings
from flipmap.store.runs import Run

PROMPT_FILE = "prompt.txt"


def generate_command(run: Run, source: str, flags: Mapping[str, object]) -> str:
    """`source` is DATA, and `flags` say how it is read and which rows are taken."""
    usual, scope = (
        asdict(Settings(window="auto" if uses_llm(run.settings.method) else "text")),
        run.recipe.scope,
    )
    changed = {name: value for name, value in asdict(run.settings).items() if value != usual[name]}
    if "prompt" in changed:
        changed["prompt"] = PROMPT_FILE
    asked = {
        "model": run.model,
        "method": run.settings.method,
        "edit": scope.fields[0] if len(scope.fields) == 1 else "both",
        "target": "all" if scope.all_targets else scope.target,
        "target_column": scope.target_column,
        "rows": scope.rows or flags.get("rows"),
    }
    return command("generate", source, **{**flags, **asked, **changed, "name": run_name(run)})


def selection(part: Dataset, whole: Dataset) -> dict[str, object]:
    """The flag of `generate` that picks these rows."""
    rows = part.frame.index
    if rows.equals(whole.frame.index):
        return {}
    if rows.equals(datasets.select(whole, sample=len(rows)).frame.index):
        return {"sample": len(rows)}
    return {"limit": len(rows)} if rows.equals(whole.frame.index[: len(rows)]) else {"rows": rows.tolist()}


def run_name(run: Run) -> str:
    """What the commands call a run: in another workspace, its id would be another run's."""
    return f"copy-of-{run.id}"
