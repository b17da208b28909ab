"""The table of runs."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any

from flipmap.records import Field, Shot
from flipmap.run_settings import Settings
from flipmap.store import inputs, names
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.inputs import Input
from flipmap.store.json_records import as_record

_DEFAULTS = asdict(Settings(window="text"))
# Format 1's keys hold its settings, which end with `lock`, even at their defaults.
_ALWAYS_IN_KEY = list(_DEFAULTS)[: list(_DEFAULTS).index("lock") + 1]


@dataclass(frozen=True)
class Scope:
    """What is asked of each row. No target means the runner-up, and no rows means all of them."""

    fields: tuple[Field, ...]
    target: str | None = None
    all_targets: bool = False
    target_column: str | None = None
    rows: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Recipe:
    """All that a run needs to go on. `revisions` holds the identity of each model, by its role.

    `whole` is the snapshot of the data that the run's rows are a sample of, for `search` to borrow from.
    """

    data: str | None
    model: str
    labels: tuple[str, ...]
    revisions: dict[str, str]
    settings: Settings
    scope: Scope
    shots: tuple[Shot, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)
    whole: str | None = None
    owner: str = ""
    """That of its data, whose label corrections count."""
    columns: tuple[str, ...] = ()
    """Those of the data that the model reads beside the texts."""


@dataclass(frozen=True)
class Judging:
    """The judge of a run, and its accuracy on `rows` of the labelled data."""

    key: str
    name: str
    accuracy: float | None
    rows: int
    warning: str | None

    @property
    def failed(self) -> bool:
        """It was checked and found too weak. One that could not be checked has a warning, too."""
        return self.accuracy is not None and self.warning is not None

    @property
    def summary(self) -> str:
        said = f"Unless a person gave them, the verdicts are the opinion of {self.name}"
        if self.accuracy is None:
            return f"{said}."
        return f"{said}, which has an accuracy of {self.accuracy:.0%} on {self.rows} of your labelled rows."

    @property
    def notes(self) -> list[str]:
        return [self.summary, self.warning] if self.warning else [self.summary]


@dataclass(frozen=True)
class Run:
    """`total` is None in a run that collects single rows. `snapshot` is its data, and serves as DATA."""

    id: str
    name: str
    snapshot: str | None
    recipe: Recipe
    judge: Judging | None
    total: int | None
    done: int
    flips: int
    flip_distance: int
    seconds: float
    bytes: int
    created: datetime
    skipped: int = 0

    @property
    def settings(self) -> Settings:
        return self.recipe.settings

    @property
    def model(self) -> str:
        return self.recipe.model

    @property
    def labels(self) -> tuple[str, ...]:
        return self.recipe.labels

    @property
    def finished(self) -> bool:
        return self.total is None or self.done == self.total

    @property
    def flip_rate(self) -> float | None:
        """Over the results that were not skipped, failed ones too."""
        tried = self.done - self.skipped
        return self.flips / tried if tried else None

    @property
    def distance(self) -> float | None:
        """The mean over the flips."""
        return self.flip_distance / self.flips if self.flips else None


def run_key(recipe: Recipe, *others: object) -> str:
    """What finds a run again. A later setting counts only when it is set, so that older runs keep their keys.

    Neither names nor the chosen shots count: flips that arrive later must not change a run's key.
    """
    settings = {n: v for n, v in asdict(recipe.settings).items() if n in _ALWAYS_IN_KEY or v != _DEFAULTS[n]}
    return digest(recipe.revisions, recipe.labels, settings, asdict(recipe.scope), others)


def create(store: Store, key: str, name: str, snapshot: str | None, recipe: Recipe, total: int | None) -> Run:
    [(run,)] = store.execute(
        "INSERT INTO runs (key, name, snapshot, model_identity, recipe, total) "
        "VALUES (?,?,?,?,?,?) RETURNING id",
        [key, name, snapshot, recipe.revisions["classifier"], names.stored(store, recipe), total],
    )
    return find(store, run)[0]


def every(store: Store) -> list[Run]:
    """Newest first."""
    return _select(store, "true")


def find(store: Store, id_or_name: str) -> list[Run]:
    """The run with this id, or failing that those with this name."""
    return _select(store, "id = $1 OR name = $1 AND name NOT IN (SELECT id FROM runs)", id_or_name)


def latest(store: Store, key: str) -> Run | None:
    return next(iter(_select(store, "key = ?", key)), None)


def rename(store: Store, run: str, name: str) -> None:
    store.execute("UPDATE runs SET name = ? WHERE id = ?", [name, run])


def repoint(store: Store, run: Run, now: Recipe, made_from: Iterable[Input]) -> None:
    """Record a run's inputs, and the names by which `now` finds its data and its model."""
    recipe = replace(run.recipe, data=now.data, model=now.model, reading=now.reading, owner=now.owner)
    text = names.stored(store, recipe)
    with store.transaction() as connection:
        connection.execute("UPDATE runs SET recipe = ? WHERE id = ?", [text, run.id])
        inputs.note(connection, run.id, made_from)


def set_judge(store: Store, run: str, judge: Judging) -> None:
    store.execute("UPDATE runs SET judge = ? WHERE id = ?", [names.stored(store, judge), run])


def delete(store: Store, run: str) -> None:
    store.execute(
        "DELETE FROM results WHERE run = ?; DELETE FROM candidates WHERE run = ?;"
        " DELETE FROM verdicts WHERE run = ?; DELETE FROM inputs WHERE result = ?;"
        " DELETE FROM runs WHERE id = ?",
        [run],
    )


def _select(store: Store, condition: str, *parameters: str) -> list[Run]:
    sql = f"FROM runs WHERE {condition} ORDER BY length(id) DESC, id DESC"
    return [as_record(Run, row) for row in names.select(store, sql, parameters, "recipe", "judge")]
