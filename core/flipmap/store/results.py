"""A run's counterfactuals and candidates, written from records and read back as records."""

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from flipmap.models.llm import PASSING_FAULTS, SERVER_FAILED
from flipmap.records import OK, Counterfactual, Example, Request
from flipmap.store import inputs, names
from flipmap.store.database import Store, insert, run_all
from flipmap.store.json_records import as_record
from flipmap.store.runs import Judging, Run
from flipmap.store.verdicts import PERSON

BY_HAND = "manual"
"""The method of a counterfactual that a person wrote."""

_SOURCES = {BY_HAND: "person", "dataset": "dataset"}


# These take a run and some of its items. A try that is replaced keeps its share of the time and the bytes.
_CHOSEN = "run = $1 AND item IN (SELECT unnest($2::INTEGER[]))"
_TOTALS = f"""(
    SELECT count(*) AS n, count(*) FILTER (flipped) AS f, coalesce(sum(distance) FILTER (flipped), 0) AS d,
        count(*) FILTER (original_label = target_label) AS s, coalesce(sum(seconds), 0) AS t
    FROM results WHERE {_CHOSEN}
)"""
_REMOVE = f"""
    UPDATE runs
        SET done = done - n, flips = flips - f, flip_distance = flip_distance - d, skipped = skipped - s
        FROM {_TOTALS} WHERE id = $1;
    DELETE FROM verdicts WHERE {_CHOSEN};
    DELETE FROM candidates WHERE {_CHOSEN};
    DELETE FROM results WHERE {_CHOSEN}
    """
_COUNT = f"""
    UPDATE runs SET done = done + n, flips = flips + f, flip_distance = flip_distance + d,
        skipped = skipped + s, seconds = seconds + t,
        -- Roughly: the texts, and so much for the other cells.
        bytes = bytes
            + (SELECT sum(strlen(concat(text, pair, new_text, new_pair, prompt)) + 150)
                FROM results WHERE {_CHOSEN})
            + (SELECT coalesce(sum(strlen(text) + 30), 0) FROM candidates WHERE {_CHOSEN})
    FROM {_TOTALS} WHERE id = $1
    """


def add(store: Store, run: str, records: Mapping[int, Counterfactual], again: Collection[int] = ()) -> None:
    """Commit records by item, together with the run's totals. Those in `again` replace a failed try."""
    results = _frame({"run": run, "item": item} | _columns(record) for item, record in records.items())
    candidates = _frame(
        {"run": run, "item": item, "position": position} | asdict(candidate)
        for item, record in records.items()
        for position, candidate in enumerate(record.candidates)
    )
    with store.transaction() as connection:
        if replaced := [item for item in records if item in again]:
            run_all(connection, _REMOVE, [run, replaced])
        insert(connection, "results", results)
        insert(connection, "candidates", candidates)
        connection.execute(_COUNT, [run, list(records)])


def failed_on_server(store: Store, run: Run) -> set[int]:
    """The items that an LLM server's passing fault left without drafts, unless a person has judged them."""
    if not run.settings.llm_url:
        return set()
    failed = store.column(
        "SELECT DISTINCT item FROM candidates c JOIN results r USING (run, item)"
        " WHERE run = $1 AND regexp_matches(c.status, $2) AND (NOT flipped OR list_contains(notes, $3))"
        " AND item NOT IN (SELECT item FROM verdicts WHERE run = $1 AND judge = $4)",
        [run.id, f"^({'|'.join(PASSING_FAULTS)}):", SERVER_FAILED, PERSON],
    )
    return set(failed)


def items(store: Store, run: str) -> set[int]:
    return set(store.column("SELECT item FROM results WHERE run = ?", [run]))


def answering(store: Store, run: str, request: Request) -> list[int]:
    """The items that were made for this very request, oldest first."""
    return store.column(
        "SELECT item FROM results WHERE run = ? AND row IS NOT DISTINCT FROM ? AND text = ?"
        " AND pair IS NOT DISTINCT FROM ? AND edited_field = ? AND target_label = ? ORDER BY item",
        [run, request.row, request.example.text, request.example.pair, request.field, request.target],
    )


def records(store: Store, run: Run, chosen: Sequence[int]) -> dict[int, Counterfactual]:
    """By item, in order."""
    sql = f"""
        SELECT *, coalesce(tries, []) AS candidates,
            struct_pack(
                example := struct_pack(text, pair),
                original := struct_pack(
                    labels := $3, probabilities := original_probabilities,
                    label := nullif(original_label, ''), truncated
                ),
                targets := if(target_label IS NULL, [], [target_label]), field := edited_field, row
            ) AS request,
            if(new_text IS NULL, NULL, struct_pack(text := new_text, pair := new_pair)) AS example,
            if(new_probabilities IS NULL, NULL, struct_pack(
                labels := $3, probabilities := new_probabilities, label := new_label,
                truncated := new_truncated
            )) AS prediction,
            struct_pack(seconds, model_calls, llm_requests, prompt_tokens, completion_tokens) AS usage
        FROM results LEFT JOIN (
            SELECT item, list(c ORDER BY position) AS tries FROM candidates c WHERE {_CHOSEN} GROUP BY item
        ) USING (item) WHERE {_CHOSEN} ORDER BY item
        """
    rows = names.select(store, sql, [run.id, list(map(int, chosen)), list(run.labels)])
    return {row["item"]: as_record(Counterfactual, row) for row in rows}


def tries(store: Store, run: str) -> dict[int, list[str]]:
    """The distinct texts of each item's usable candidates, in their order."""
    sql = """
        SELECT item, list(text ORDER BY first) FROM (
            SELECT item, text, min(position) AS first FROM candidates
            WHERE run = ? AND status = ? GROUP BY ALL
        ) GROUP BY item
        """
    return dict(store.rows(sql, [run, OK]))


def table(store: Store, run: Run) -> pd.DataFrame:
    """Each result with the verdict that stands: a person's, or else that of the run's judge."""
    # Each result adds to `done`, or to `seconds` if it replaces one.
    state = run.created, run.done, run.seconds, inputs.versions(store, "verdicts").get(run.id)
    return _table(store, run.id, run.judge, state)


@functools.lru_cache(4)  # A page asks again at each click.
def _table(store: Store, run: str, judge: Judging | None, state: object) -> pd.DataFrame:
    return store.frame(
        """
        SELECT row, method, text, pair, edited_field,
            if(edited_field = 'text', new_text, new_pair) AS counterfactual,
            nullif(original_label, '') AS original_label, target_label, new_label, target_probability,
            flipped, distance, verdict, status,
            original_probability, truncated, source, nullif(array_to_string(notes, '; '), '') AS notes,
            seconds, model_calls, llm_requests, prompt_tokens, completion_tokens, item,
            nullif(array_to_string(kinds, ','), '') AS kinds, garbled, "window",
            coalesce(original_label = target_label, false) AS skipped, source_row, similarity,
            if(source = 'dataset', new_text, NULL) AS source_text,
            if(source = 'dataset', new_pair, NULL) AS source_pair,
            verdict_source, coalesce(verdict_source = 'model' AND $4, false) AS weak_judge
        FROM results LEFT JOIN (
            SELECT DISTINCT ON (item) item, verdict, if(judge = $2, 'person', 'model') AS verdict_source
            FROM verdicts JOIN results USING (run, item) WHERE run = $1 AND flipped AND judge IN ($2, $3)
            ORDER BY item, judge != $2
        ) USING (item) WHERE run = $1 ORDER BY item
        """,
        [run, PERSON, judge and judge.key, bool(judge and judge.failed)],
    )


def candidate_table(store: Store, run: str) -> pd.DataFrame:
    return store.frame(
        """
        SELECT r.row, r.method, r.text, r.pair, r.edited_field, c.text AS counterfactual,
            nullif(r.original_label, '') AS original_label, r.target_label,
            -- A row that was found in the data and never scored carries its gold label, which flips nothing.
            if(c.target_probability IS NULL, NULL, c.label) AS new_label, c.target_probability,
            c.target_probability IS NOT NULL AND coalesce(c.label = r.target_label, false)
                AND r.original_label != r.target_label AS flipped,
            c.distance, c.status, r.item, c.position,
            coalesce(c.text = if(r.edited_field = 'text', r.new_text, r.new_pair), false) AS winner,
            winner AND r.garbled AS garbled, r."window"
        FROM candidates c JOIN results r USING (run, item) WHERE run = ? ORDER BY item, position
        """,
        [run],
    )


def closest_flips(
    store: Store, model_identity: str, is_pair: bool, limit: int
) -> list[tuple[Example, Example]]:
    """Before and after of this model's flips that read well, from every run."""
    rows = store.rows(
        "SELECT DISTINCT text, pair, new_text, new_pair, distance FROM results JOIN runs ON run = id"
        " WHERE model_identity = ? AND flipped AND NOT garbled AND source != 'dataset'"
        " AND (pair IS NOT NULL) = ? ORDER BY distance, text, pair, new_text, new_pair LIMIT ?",
        [model_identity, is_pair, limit],
    )
    return [(Example(*row[:2]), Example(*row[2:4])) for row in rows]


def _columns(record: Counterfactual) -> dict[str, Any]:
    request, new, after = record.request, record.example, record.prediction
    original, target = request.original, request.target
    return asdict(record.usage) | {
        "row": request.row,
        "method": record.method,
        "source": _SOURCES.get(record.method, "model" if record.source_row is None else "dataset"),
        "text": request.example.text,
        "pair": request.example.pair,
        "edited_field": request.field,
        "original_label": original.label or "",  # Empty for a hand-off.
        "original_probabilities": list(original.probabilities),
        "truncated": original.truncated,
        "target_label": target or None,
        "original_probability": original.of(target) if target in original.labels else None,
        "new_text": new and new.text,
        "new_pair": new and new.pair,
        "new_label": after and after.label,
        "new_probabilities": after and list(after.probabilities),
        "new_truncated": after and after.truncated,
        "target_probability": after and after.of(target),
        "flipped": record.flipped,
        "distance": record.distance,
        "status": record.status,
        "prompt": record.prompt,
        "notes": [_storable(note) for note in record.notes],
        "source_row": record.source_row,
        "similarity": record.similarity,
        "kinds": list(record.kinds),
        "garbled": record.garbled,
        "window": record.window,
    }


def _frame(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(
        [{name: _storable(value) for name, value in row.items()} for row in rows], dtype=object
    )


def _storable(value: Any) -> Any:
    """A server's JSON can hold half of a surrogate pair, which DuckDB refuses."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
