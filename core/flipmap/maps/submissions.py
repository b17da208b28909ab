"""Verbs for collections of new examples."""

from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from typing import Any

import pandas as pd

from flipmap.catalog.datasets import Catalog, example_at
from flipmap.catalog.inference import as_example
from flipmap.catalog.sources import Data
from flipmap.data.dataset import Dataset
from flipmap.errors import FlipmapError, UsageError, check_choice
from flipmap.maps.dynamics import Location
from flipmap.records import Example
from flipmap.store import submissions as table
from flipmap.store.database import Store
from flipmap.store.files import checked_name
from flipmap.store.submissions import Submission

_SOURCES = ("person", "model", "dataset")


@dataclass(eq=False)
class Submissions:
    _store: Store
    _catalog: Catalog

    def submit(
        self,
        collection: str,
        example: Example | str,
        label: str,
        *,
        category: str = "",
        note: str = "",
        data: Data | None = None,
        source_row: int | None = None,
        location: Location | None = None,
        label_source: str = "person",
        text_source: str = "person",
    ) -> int:
        """Add an example to a collection, which is made on first use, and give its id.

        `category` is free text, such as Bias or Artifact. With `data`, the label must be one of that data's.
        """
        example, row = as_example(example), None if source_row is None else int(source_row)
        entry = Submission(
            collection,
            example.text,
            example.pair,
            label,
            category,
            note,
            label_source,
            text_source,
            source_row=row,
        )
        if data is not None:
            dataset = self._catalog.dataset(data)
            require_shape(example, dataset)
            if row is not None:
                example_at(dataset, row)
            entry = replace(
                entry, dataset=dataset.name, version=dataset.version, labels=list(dataset.labels) or None
            )
        if location:
            entry = replace(
                entry,
                confidence=location.confidence,
                variability=location.variability,
                region=location.region,
            )
        return table.save(self._store, _checked(entry))

    def submissions(self, collection: str | None = None) -> pd.DataFrame:
        """One collection, or all. Written as JSON Lines, the table is a suite for `flipmap suite run`."""
        return self._table(collection).drop(columns="version")

    def cases(self, collection: str) -> pd.DataFrame:
        """A collection's examples, with the text of each source row whose data is still as it was."""
        cases = self._table(collection).assign(source_text=None, source_pair=None)
        for name, part in cases.dropna(subset="source_row").groupby("dataset"):
            with suppress(FlipmapError):
                dataset = self._catalog.dataset(str(name))
                part = part[part["version"].fillna(dataset.version) == dataset.version]
                sources = dataset.frame.reindex(part["source_row"])[["text", "pair"]]
                cases.loc[part.index, ["source_text", "source_pair"]] = sources.to_numpy()
        return cases

    def _table(self, collection: str | None) -> pd.DataFrame:
        if collection is not None:
            check_choice("collection", collection, self.collections()["collection"].tolist())
        return table.table(self._store, collection)

    def collections(self) -> pd.DataFrame:
        """`collection, rows`."""
        return table.collections(self._store)

    def correct_submission(
        self,
        number: int,
        *,
        text: str | None = None,
        pair: str | None = None,
        label: str | None = None,
        category: str | None = None,
        note: str | None = None,
        collection: str | None = None,
    ) -> None:
        """Change what is given. A label or a changed text then counts as a person's."""
        old = table.get(self._store, int(number))
        if pair is not None and old.pair is None:
            raise UsageError(f"Submission {number} is a single text, so it has no second text to correct.")
        changes: dict[str, Any] = {
            "text": text,
            "pair": pair,
            "label": label,
            "category": category,
            "note": note,
            "collection": collection,
        }
        new = replace(old, **{name: value for name, value in changes.items() if value is not None})
        if label is not None:
            new = replace(new, label_source="person")
        if (new.text, new.pair) != (old.text, old.pair):
            new = replace(new, text_source="person")
        if (new.text, new.pair, new.label) != (old.text, old.pair, old.label):
            new = replace(new, confidence=None, variability=None, region=None)
        table.save(self._store, _checked(new), int(number))

    def remove_submission(self, number: int) -> None:
        """A collection goes with its last example."""
        table.get(self._store, int(number))
        table.remove(self._store, int(number))


def require_shape(example: Example, dataset: Dataset) -> None:
    if dataset.is_pair != (example.pair is not None):
        wanted = "two texts" if dataset.is_pair else "one text"
        raise UsageError(f"The rows of {dataset.name} have {wanted}. Give the example {wanted} too.")


def _checked(entry: Submission) -> Submission:
    if not entry.text.strip() or not (entry.pair is None or entry.pair.strip()):
        raise UsageError("The example has an empty text. Write it first.")
    if not entry.label.strip():
        raise UsageError("The example has no label. Choose one.")
    if entry.labels:
        check_choice("label", entry.label, entry.labels)
    for source in (entry.label_source, entry.text_source):
        check_choice("source", source, _SOURCES)
    try:
        "".join(value for value in astuple(entry) if isinstance(value, str)).encode()
    except UnicodeEncodeError:
        raise UsageError("The submission holds a broken character. Type it again.") from None
    return replace(entry, collection=checked_name(entry.collection), category=entry.category.strip())
