"""The table of submitted examples."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from flipmap.errors import UsageError
from flipmap.store import names
from flipmap.store.database import Store
from flipmap.store.json_records import as_record


@dataclass(frozen=True)
class Submission:
    """`labels` are the ones that it may be given, or None where any will do."""

    collection: str
    text: str
    pair: str | None
    label: str
    category: str
    note: str
    label_source: str
    text_source: str
    dataset: str | None = None
    source_row: int | None = None
    labels: Sequence[str] | None = None
    confidence: float | None = None
    variability: float | None = None
    region: str | None = None
    version: str | None = None


def save(store: Store, submission: Submission, number: int | None = None) -> int:
    """Add it, or put it in the place of the one with this number. Gives its number."""
    values = asdict(submission) | {"dataset": names.read(store).with_ids(submission.dataset, "dataset")}
    with store.transaction() as connection:
        if twin := connection.execute(
            "SELECT id FROM submissions"
            " WHERE collection = ? AND text = ? AND pair IS NOT DISTINCT FROM ? AND id IS DISTINCT FROM ?",
            [submission.collection, submission.text, submission.pair, number],
        ).fetchone():
            raise UsageError(
                f'"{submission.collection}" already has this example, as submission {twin[0]}. '
                "Correct that one."
            )
        [(saved,)] = connection.execute(
            "INSERT OR REPLACE INTO submissions BY NAME"
            " SELECT coalesce(?, nextval('submission_ids')) AS id, unnest(?) RETURNING id",
            [number, values],
        ).fetchall()
    return int(saved)


def get(store: Store, number: int) -> Submission:
    if rows := names.select(store, "FROM submissions WHERE id = ?", [number]):
        return as_record(Submission, rows[0])
    raise UsageError(f"There is no submission {number}. `flipmap submissions list` shows their ids.")


def remove(store: Store, number: int) -> None:
    store.execute("DELETE FROM submissions WHERE id = ?", [number])


def table(store: Store, collection: str | None) -> pd.DataFrame:
    sql = "SELECT * EXCLUDE (labels) FROM submissions WHERE $1 IS NULL OR collection = $1 ORDER BY id"
    frame = store.frame(sql, [collection]).astype({"source_row": "Int64"})
    return frame.assign(dataset=frame["dataset"].map(names.read(store).with_names))


def collections(store: Store) -> pd.DataFrame:
    return store.frame(
        "SELECT collection, count(*) AS rows FROM submissions GROUP BY ALL ORDER BY collection"
    )
