"""What each stored result was made from, and the versions of those inputs that the database holds."""

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple

from flipmap.store.database import Connection, Store

Kind = Literal[
    "answers", "dataset", "file", "labels", "model", "model file", "run", "verdicts", "collection", "suite"
]


class Input(NamedTuple):
    """`thing` is an id or a path. For `labels` it is the owner of the data whose corrections count."""

    kind: Kind
    thing: str
    version: str


# Each gives things and their versions. DuckDB's `hash` may change between its releases, and md5 does not.
_VERSIONS: dict[Kind, str] = {
    "labels": """
        SELECT owner, md5(string_agg(row || ' ' || label, ',' ORDER BY row, key)) FROM (
            SELECT *, (value ->> 'row')::INTEGER AS row, value ->> 'label' AS label FROM entries
            WHERE kind = 'correction' AND (value ->> 'source') != 'dataset'
        ) WHERE label IS NOT NULL AND label IS DISTINCT FROM (value ->> 'original') GROUP BY owner
        """,
    "run": "SELECT id, concat(done, ' ', round(seconds, 6)) FROM runs",  # A retried row adds only time.
    "verdicts": """
        SELECT id, md5(coalesce(string_agg(item || verdict || by_person, ',' ORDER BY item), ''))
        FROM runs LEFT JOIN (
            SELECT DISTINCT ON (run, item) run, item, verdict, v.judge = 'person' AS by_person
            FROM verdicts v JOIN runs r ON r.id = v.run
            WHERE v.judge = 'person' OR contains(r.judge, '"key": "' || v.judge || '"')
            ORDER BY run, item, v.judge != 'person'
        ) ON id = run GROUP BY id
        """,
    "collection": "SELECT collection, md5(string_agg([text, pair, label, category, label_source]::VARCHAR,"
    " ',' ORDER BY id)) FROM submissions GROUP BY collection",
}


def versions(store: Store, kind: Kind) -> dict[str, str]:
    """The present version of each thing of a kind."""
    return dict(store.rows(_VERSIONS[kind]))


def note(connection: Connection, result: str, inputs: Iterable[Input] | None) -> None:
    """None stands for inputs that are unknown, or for a result that is gone."""
    if inputs is None:
        connection.execute("DELETE FROM inputs WHERE result = ?", [result])
    else:
        connection.execute(
            "INSERT OR REPLACE INTO inputs VALUES (?, ?, make_timestamp(epoch_us(now())))",
            [result, json.dumps(list(dict.fromkeys(inputs)))],
        )


def outdate_answers(store: Store, identity: str) -> None:
    """Mark the results that were made from this model's answers, which have changed under one identity."""
    versions = [json.dumps(Input("answers", identity, version)) for version in ("", "changed")]
    store.execute("UPDATE inputs SET inputs = replace(inputs, ?, ?)", versions)


def every(store: Store) -> dict[str, list[Input]]:
    """By result, the oldest first."""
    rows = store.rows("SELECT result, inputs FROM inputs ORDER BY noted")
    return {result: [Input(*each) for each in json.loads(inputs)] for result, inputs in rows}
