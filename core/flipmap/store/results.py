"""A run's counterfactuals and candidates, written from records and read back as records."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import pandas as pd

from flipmap.models.llm import PASSING_FAULTS, SERVER_FAILED
from flipmap.records import Candidate, Counterfactual, Example, Prediction, Request, Usage
from flipmap.store.database import Connection, Store, dicts, insert
from flipmap.store.runs import Run
from flipmap.store.verdicts import PERSON

BY_HAND = "manual"
"""The method of a counterfactual that a person wrote."""

_SOURCES = {BY_HAND: "person", "dataset": "dataset"}


def add(store: Store, run: str, records: Mapping[int, Counterfactual], again: Collection[int] = ()) -> None:
    """Commit records by item, together with the run's totals. Those in `again` replace a failed try."""
    results = [{"run": run, "item": item} | _columns(record) for item, record in records.items()]
    candidates = [
        {"run": run, "item": item, "position": position} | asdict(candidate)
        for item, record in records.items()
        for position, candidate in enumerate(record.candidates)
    ]
    distances = [record.distance or 0 for record in records.values() if record.flipped]
    skipped = sum(record.skipped for record in records.values())
    seconds = sum(record.usage.seconds for record in records.values())
    size = sum(len(v) if isinstance(v, str) else 4 for row in results + candidates for v in row.values())
    frames = {"results": _frame(results), "candidates": _frame(candidates)}
    with store.transaction() as connection:
        if replaced := [item for item in records if item in again]:
            _remove(connection, run, replaced)
        for table, frame in frames.items():
            insert(connection, table, frame)
        connection.execute(
            "UPDATE runs SET done = done + ?, flips = flips + ?, flip_distance = flip_distance + ?,"
            " seconds = seconds + ?, bytes = bytes + ?, skipped = skipped + ? WHERE id = ?",
            [len(records), len(distances), sum(distances), seconds, size, skipped, run],
        )


def failed_on_server(store: Store, run: Run) -> set[int]:
    """The items that an LLM server's passing fault left without drafts, unless a person has judged them."""
    if not run.settings.llm_url:
        return set()
    rows = store.rows(
        "SELECT DISTINCT item FROM candidates c JOIN results r USING (run, item)"
        " WHERE run = $1 AND regexp_matches(c.status, $2) AND (NOT flipped OR list_contains(notes, $3))"
        " AND item NOT IN (SELECT item FROM verdicts WHERE run = $1 AND judge = $4)",
        [run.id, f"^({'|'.join(PASSING_FAULTS)}):", SERVER_FAILED, PERSON],
    )
    return {item for (item,) in rows}


def _remove(connection: Connection, run: str, chosen: list[int]) -> None:
    where = "WHERE run = $1 AND list_contains($2, item)"
    connection.execute(
        "UPDATE runs SET done = done - n, flips = flips - f, flip_distance = flip_distance - d FROM (SELECT"
        " count(*) n, count(*) FILTER (flipped) f, coalesce(sum(distance) FILTER (flipped), 0) d"
        f" FROM results {where}) WHERE id = $1",
        [run, chosen],
    )
    for table in ("verdicts", "candidates", "results"):
        connection.execute(f"DELETE FROM {table} {where}", [run, chosen])


def items(store: Store, run: str) -> set[int]:
    return {item for (item,) in store.rows("SELECT item FROM results WHERE run = ?", [run])}


def answering(store: Store, run: str, request: Request) -> list[int]:
    """The items that were made for this very request, oldest first."""
    rows = store.rows(
        "SELECT item FROM results WHERE run = ? AND row IS NOT DISTINCT FROM ? AND text = ?"
        " AND pair IS NOT DISTINCT FROM ? AND edited_field = ? AND target_label = ? ORDER BY item",
        [run, request.row, request.example.text, request.example.pair, request.field, request.target],
    )
    return [item for (item,) in rows]


def records(store: Store, run: Run, chosen: Sequence[int] | None = None) -> dict[int, Counterfactual]:
    """By item, in order."""
    where = "WHERE run = $1 AND ($2::INTEGER[] IS NULL OR item IN (SELECT unnest($2::INTEGER[])))"
    parameters = [run.id, None if chosen is None else [int(item) for item in chosen]]
    with store.reading() as connection:
        results = dicts(connection, f"FROM results {where} ORDER BY item", parameters)
        rows = dicts(connection, f"FROM candidates {where} ORDER BY item, position", parameters)
    candidates = defaultdict(list)
    for row in rows:
        candidates[row["item"]].append(Candidate(**{f.name: row[f.name] for f in fields(Candidate)}))
    return {row["item"]: _record(row, run.labels, candidates[row["item"]]) for row in results}


def table(store: Store, run: str) -> pd.DataFrame:
    return store.frame(
        """
        SELECT row, method, text, pair, edited_field,
            if(edited_field = 'text', new_text, new_pair) AS counterfactual,
            nullif(original_label, '') AS original_label, target_label, new_label, target_probability,
            flipped, distance, status,
            original_probability, truncated, source, nullif(array_to_string(notes, '; '), '') AS notes,
            seconds, model_calls, llm_requests, prompt_tokens, completion_tokens, item,
            nullif(array_to_string(kinds, ','), '') AS kinds, garbled,
            coalesce(original_label = target_label, false) AS skipped, source_row, similarity,
            if(source = 'dataset', new_text, NULL) AS source_text,
            if(source = 'dataset', new_pair, NULL) AS source_pair
        FROM results WHERE run = ? ORDER BY item
        """,
        [run],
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
            winner AND r.garbled AS garbled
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
    target = request.target if request.targets else None
    known = target if target in request.original.labels else None
    return asdict(record.usage) | {
        "row": request.row,
        "method": record.method,
        "source": _SOURCES.get(record.method, "model"),
        "text": request.example.text,
        "pair": request.example.pair,
        "edited_field": request.field,
        "original_label": request.original.label or "",  # Empty for a hand-off.
        "original_probabilities": list(request.original.probabilities),
        "truncated": request.original.truncated,
        "target_label": target,
        "original_probability": request.original.of(known) if known else None,
        "new_text": new and new.text,
        "new_pair": new and new.pair,
        "new_label": after and after.label,
        "new_probabilities": after and list(after.probabilities),
        "new_truncated": after and after.truncated,
        "target_probability": after.of(known) if after and known else None,
        "flipped": record.flipped,
        "distance": record.distance,
        "status": record.status,
        "prompt": record.prompt,
        "notes": [_storable(note) for note in record.notes],
        "source_row": record.source_row,
        "similarity": record.similarity,
        "kinds": list(record.kinds),
        "garbled": record.garbled,
    }


def _record(row: dict[str, Any], labels: tuple[str, ...], candidates: list[Candidate]) -> Counterfactual:
    original = Prediction(
        labels, tuple(row["original_probabilities"]), row["original_label"] or None, row["truncated"]
    )
    targets = () if row["target_label"] is None else (row["target_label"],)
    after = row["new_probabilities"]
    return Counterfactual(
        Request(Example(row["text"], row["pair"]), original, targets, row["edited_field"], row["row"]),
        example=None if row["new_text"] is None else Example(row["new_text"], row["new_pair"]),
        prediction=None
        if after is None
        else Prediction(labels, tuple(after), row["new_label"], row["new_truncated"]),
        candidates=tuple(candidates),
        notes=tuple(row["notes"]),
        kinds=tuple(row["kinds"]),
        garbled=row["garbled"],
        usage=Usage(**{f.name: row[f.name] for f in fields(Usage)}),
        **{
            name: row[name] for name in ("method", "distance", "status", "prompt", "source_row", "similarity")
        },
    )


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(
        [{name: _storable(value) for name, value in row.items()} for row in rows], dtype=object
    )


def _storable(value: Any) -> Any:
    """A server's JSON can hold half of a surrogate pair, which DuckDB refuses."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
