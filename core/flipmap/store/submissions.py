"""The table of submitted examples."""

from dataclasses import asdict, dataclass, fields, replace

import pandas as pd

from flipmap.errors import UsageError
from flipmap.store.database import Connection, Store
from flipmap.store.names import Names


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
    labels: list[str] | None = None
    confidence: float | None = None
    variability: float | None = None
    region: str | None = None
    version: str | None = None


_COLUMNS = [field.name for field in fields(Submission)]


def add(store: Store, submission: Submission) -> int:
    with store.transaction() as connection:
        _refuse_twin(connection, submission, None)
        [(made,)] = connection.execute(
            f"INSERT INTO submissions ({', '.join(_COLUMNS)}) VALUES (${', $'.join(_COLUMNS)}) RETURNING id",
            _stored(connection, submission),
        ).fetchall()
    return int(made)


def get(store: Store, number: int) -> Submission:
    with store.reading() as connection:
        sql = f"SELECT {', '.join(_COLUMNS)} FROM submissions WHERE id = ?"
        if row := connection.execute(sql, [number]).fetchone():
            found = Submission(*row)
            return replace(found, dataset=Names(connection).with_names(found.dataset))
    raise UsageError(f"There is no submission {number}. `flipmap submissions list` shows their ids.")


def update(store: Store, number: int, submission: Submission) -> None:
    assignments = ", ".join(f"{column} = ${column}" for column in _COLUMNS)
    with store.transaction() as connection:
        _refuse_twin(connection, submission, number)
        connection.execute(
            f"UPDATE submissions SET {assignments} WHERE id = $id",
            _stored(connection, submission) | {"id": number},
        )


def remove(store: Store, number: int) -> None:
    store.execute("DELETE FROM submissions WHERE id = ?", [number])


def table(store: Store, collection: str | None) -> pd.DataFrame:
    with store.reading() as connection:
        frame = connection.execute(
            "SELECT * EXCLUDE (labels) FROM submissions WHERE $1 IS NULL OR collection = $1 ORDER BY id",
            [collection],
        ).df()
        frame["dataset"] = frame["dataset"].map(Names(connection).with_names, na_action="ignore")
    return frame.astype({"source_row": "Int64"})


def collections(store: Store) -> pd.DataFrame:
    return store.frame(
        "SELECT collection, count(*) AS rows FROM submissions GROUP BY ALL ORDER BY collection"
    )


def _stored(connection: Connection, submission: Submission) -> dict[str, object]:
    return asdict(submission) | {"dataset": Names(connection).with_ids(submission.dataset, "dataset")}


def _refuse_twin(connection: Connection, submission: Submission, itself: int | None) -> None:
    twin = connection.execute(
        "SELECT id FROM submissions"
        " WHERE collection = ? AND text = ? AND pair IS NOT DISTINCT FROM ? AND id IS DISTINCT FROM ?",
        [submission.collection, submission.text, submission.pair, itself],
    ).fetchone()
    if twin:
        raise UsageError(
            f'"{submission.collection}" already has this example, as submission {twin[0]}. Correct that one.'
        )
