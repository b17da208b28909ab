"""From what the user asked for to the recipe of a run, its key, and the tasks that make it up."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from flipmap.catalog.datasets import example_at
from flipmap.data.classes import label_key, listing
from flipmap.data.columns import column_key
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.errors import OPTION, UsageError, check_choice
from flipmap.generate.helpers import helper_models, rows_guide
from flipmap.generate.prompts import check_template
from flipmap.generate.registry import check_method, default_method, raised_versions, searches, uses_llm
from flipmap.generate.tasks import Task, tasks
from flipmap.generate.turns import window_for
from flipmap.models import hub
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import default_model
from flipmap.models.keys import check_url
from flipmap.models.llms import llm_identity
from flipmap.models.loading import load_classifier
from flipmap.records import Example, Field
from flipmap.run_settings import SETTINGS, Settings
from flipmap.store.runs import Scope

_EDITS: dict[str, tuple[Field, ...]] = {"text": ("text",), "pair": ("pair",), "both": ("text", "pair")}


def split_options(base: Settings | None, options: Mapping[str, Any]) -> tuple[Settings, Any]:
    """The settings, and the options that are left for reading the data."""
    if unknown := options.keys() - SETTINGS.keys() - DataOptions.__annotations__.keys():
        raise UsageError(f'There is no setting "{min(unknown)}". There are: {", ".join(sorted(SETTINGS))}.')
    given = {name: value for name, value in options.items() if name in SETTINGS and value is not None}
    settings = replace(base or Settings(default_method(given.get("llm"), given.get("llm_url"))), **given)
    check_method(settings)
    check_template(settings.prompt or "")
    if settings.llm_url:
        settings = replace(settings, llm_url=check_url(settings.llm_url))
    return settings, {name: value for name, value in options.items() if name not in SETTINGS}


def with_window(settings: Settings, scope: Scope, dataset: Dataset | None, typed: Example | None) -> Settings:
    """`auto` stays only where it gives some row the window `sentence`, so that equal runs are one run."""
    if not uses_llm(settings.method):
        return replace(settings, window="text")
    if settings.window != "auto":
        return settings
    if settings.aim == "meaning" and not searches(settings.method):
        return replace(settings, window="sentence")
    examples = [typed] if typed else [] if dataset is None else _chosen(dataset, scope).examples()
    window = window_for(settings, *(example.get(field) for example in examples for field in scope.fields))
    return replace(settings, window="text") if window == "text" else settings


def scope_of(
    classifier: Classifier,
    is_pair: bool,
    edit: str | None,
    target: str | None,
    target_column: str | None = None,
    rows: Sequence[int] | None = None,
) -> Scope:
    edit = edit or ("pair" if is_pair else "text")
    check_choice("text to edit", edit, _EDITS, "edit")
    if edit == "pair" and not is_pair:
        raise UsageError(
            "These are single texts, with no pair to edit. "
            f"Use {OPTION.edit} text, or name one with {OPTION.pair}."
        )
    if target is not None and target_column is not None:
        raise UsageError(f"Give {OPTION.target} or {OPTION.target_column}, not both.")
    if rows is not None and not len(rows):
        raise UsageError("No rows were chosen. Choose at least one.")
    label = None if target is None else _label_names(classifier).get(label_key(str(target)))
    if target not in (None, "all") and label is None:
        raise UsageError(
            f'The model has no label "{target}". Choose one of {listing(classifier.labels)}, or all.'
        )
    chosen = None if rows is None else tuple(sorted({int(row) for row in rows}))
    return Scope(
        _EDITS[edit] if is_pair else ("text",), label, target == "all" and not label, target_column, chosen
    )


def _chosen(dataset: Dataset, scope: Scope) -> Dataset:
    for row in scope.rows or ():
        example_at(dataset, row)
    return replace(dataset, frame=dataset.frame.loc[list(scope.rows)]) if scope.rows else dataset


def tasks_of(dataset: Dataset, classifier: Classifier, scope: Scope) -> list[Task]:
    dataset, column = _chosen(dataset, scope), scope.target_column
    targets = [scope.target] * len(dataset) if column is None else _targets_in(column, dataset, classifier)
    rows = zip(dataset.frame.index.tolist(), dataset.examples(classifier.columns), targets, strict=True)
    return tasks(list(rows), scope, classifier)


def revisions(classifier: Classifier, settings: Settings, is_pair: bool) -> dict[str, str]:
    """The identity of each model that has a say in the results, and any raised version of an algorithm."""
    found = {"classifier": classifier.identity} | raised_versions(settings.method)
    if uses_llm(settings.method):
        found["llm"] = llm_identity(settings.llm, settings.llm_url)
    for role, name in helper_models(settings, classifier.labels, is_pair).items():
        found[role] = load_classifier(name).identity if role == "guide" else hub.identity(name)
    is_bare = not classifier.gives_probabilities and not is_pair
    if (is_bare and ("filler" in found or len(classifier.labels) > 2)) or rows_guide(
        settings, classifier.labels, is_pair
    ):
        found["encoder"] = hub.identity(default_model("encoder"))
    return found


def _label_names(classifier: Classifier) -> dict[str, str]:
    """A label answers to the model's own name for it, too."""
    names = map(label_key, [*classifier.model.labels, *classifier.labels])
    return dict(zip(names, classifier.labels * 2, strict=True))


def _targets_in(column: str, dataset: Dataset, classifier: Classifier) -> list[str | None]:
    """An empty cell gives an empty target, and an unknown one stays as it is: either becomes a status."""
    choices = dataset.frame.columns.drop(["text", "pair", "votes"])
    # A column such as `target` is taken for the label, and still answers to its own name.
    columns = {column_key(dataset.label_column): "label"} | {column_key(name): name for name in choices}
    if column_key(column) not in columns:
        raise UsageError(
            f'{dataset.name} has no column "{column}" for {OPTION.target_column}. It has: '
            f"{', '.join(choices)}."
        )
    names = {label_key(old): new for new, old in dataset.file_labels.items()}
    names = {str(n): name for n, name in enumerate(dataset.label_names)} | names | _label_names(classifier)
    cells = [str(cell).strip() for cell in dataset.frame[columns[column_key(column)]].fillna("")]
    targets = [names.get(label_key(cell), cell) for cell in cells]
    if set(targets).isdisjoint(classifier.labels):
        raise UsageError(
            f'The column "{column}" holds none of the model\'s labels: {listing(classifier.labels)}.'
        )
    return list(targets)
