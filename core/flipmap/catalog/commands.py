"""The command lines that make a stored result again."""

import shlex
from collections.abc import Mapping
from dataclasses import asdict

from flipmap import data as datasets
from flipmap.data.dataset import Dataset
from flipmap.errors import flag
from flipmap.generate.settings import Settings
from flipmap.store.runs import Run

PROMPT_FILE = "prompt.txt"


def command(*words: str, **flags: object) -> str:
    """A flag is left out where it is None or False, and stands alone where it is True."""
    parts = ["flipmap", *words]
    for name, value in flags.items():
        if value is True:
            parts.append(flag(name))
        elif value is not None and value is not False:
            text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            parts += [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]
    return shlex.join(parts)


def generate_command(run: Run, source: str, flags: Mapping[str, object]) -> str:
    """`source` is DATA, and `flags` say how it is read and which rows are taken."""
    usual, scope = asdict(Settings()), run.recipe.scope
    changed = {name: value for name, value in asdict(run.settings).items() if value != usual[name]}
    if "prompt" in changed:
        changed["prompt"] = PROMPT_FILE
    asked = {
        "model": run.model,
        "method": run.settings.method,
        "edit": scope.fields[0] if len(scope.fields) == 1 else "both",
        "target": "all" if scope.all_targets else scope.target,
        "target_column": scope.target_column,
        **({"rows": scope.rows} if scope.rows else {}),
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
