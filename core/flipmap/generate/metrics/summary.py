"""The metrics of a set of counterfactuals, from a table with one row for each result.

The table has the columns of `flipmap generate --out`, and any of the per-row measures that `METRICS` reads.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import fmean
from typing import Any, get_args

import Levenshtein
import pandas as pd

from flipmap.data.dataset import examples_in
from flipmap.errors import UsageError
from flipmap.language import distance, words
from flipmap.records import Example, Verdict
from flipmap.stats.estimates import Estimate, average, mean, ratio, share

QUALITIES = ("grammar", "fluency", "cohesiveness")


@dataclass(frozen=True, slots=True)
class Metric:
    """The mean of a column over the rows that meet a query. It is divided by that of the column `over`."""

    column: str
    where: str = "not skipped"
    estimate: Callable[[Any], Estimate] = mean
    over: str | None = None
    bounds: tuple[float, float] = (0, math.inf)

    def values(self, table: pd.DataFrame) -> pd.Series:
        """The values that count, under the table's index. A skipped row counts nowhere."""
        return table.query(f"not skipped and {self.where}")[self.column].dropna().astype(float)

    def of(self, table: pd.DataFrame) -> Estimate:
        values = self.values(table)
        found = ratio(values, table.loc[values.index, self.over]) if self.over else self.estimate(values)
        return found.clipped(*self.bounds)


METRICS = {
    "flip_rate": Metric("flipped", estimate=share),
    "distance": Metric("distance", "flipped"),
    "perplexity": Metric("perplexity", "flipped"),
    "perplexity_ratio": Metric("perplexity", "flipped", over="original_perplexity"),
    "probability_change": Metric("probability_change", bounds=(-1, 1)),
    "diversity": Metric("diversity"),
    "modification_rate": Metric("modification_rate", bounds=(0, 1)),
    "modification_rate_flipped": Metric("modification_rate", "flipped", bounds=(0, 1)),
    "modification_rate_not_flipped": Metric("modification_rate", "not flipped", bounds=(0, 1)),
    "flip_rate_modified": Metric("flipped", "modification_rate >= 0.5", share),
    **{name: Metric(name, bounds=(1, 5)) for name in QUALITIES},
    "quality_unusable_rate": Metric("quality_unusable", estimate=share),
    **{verdict: Metric(verdict, "flipped", share) for verdict in get_args(Verdict)},
    "failure_rate": Metric("failed", estimate=share),
    "seconds": Metric("seconds"),
    "model_calls": Metric("model_calls"),
    "tokens": Metric("tokens"),
    # Only a method that names its kinds of edit also says whether they read badly.
    "garbled_rate": Metric("garbled", "flipped and kinds.notna()", share),
    "original_accuracy": Metric("original_correct", estimate=share),
}
CEVAL_METRICS = {**METRICS, "perplexity": Metric("perplexity")}


def completed(table: pd.DataFrame) -> pd.DataFrame:
    """The table with every column that a metric reads. What was not measured is missing."""
    table = table.reset_index(drop=True).assign(failed=table["counterfactual"].isna().to_numpy())
    for verdict in get_args(Verdict):
        table[verdict] = table["verdict"].eq(verdict).where(table["verdict"].notna())
    read = {metric.column for metric in METRICS.values()} | {"original_perplexity"}
    table = table.reindex(columns=[*table, *sorted(read - {*table})])
    return table.astype(dict.fromkeys(read - {"flipped", "failed", "garbled", "original_correct"}, float))


def estimates(table: pd.DataFrame, ceval: bool = False) -> dict[str, Estimate]:
    """Every metric. CEval scores each edited field apart and then averages the fields."""
    table = completed(table)
    parts = [part for _, part in table.groupby("edited_field")] if ceval else [table]
    chosen = CEVAL_METRICS if ceval else METRICS
    return {name: average([metric.of(part) for part in parts]) for name, metric in chosen.items()}


def summarise(table: pd.DataFrame, ceval: bool = False) -> pd.DataFrame:
    """`metric, mean, n, low, high`."""
    return pd.DataFrame({"metric": name, **asdict(found)} for name, found in estimates(table, ceval).items())


def edited(table: pd.DataFrame) -> list[Example]:
    """The whole new example of each row, all of which must have a counterfactual."""
    return list(map(edited_example, examples_in(table), table.to_dict("records")))


def edited_example(original: Example, line: Mapping[Any, Any]) -> Example:
    """A pair that the `dataset` method found differs in both texts, and `counterfactual` holds only one."""
    if line.get("method") == "dataset" and isinstance(line.get("source_pair"), str):
        return Example(line["source_text"], line["source_pair"])
    return original.with_field(line["edited_field"], line["counterfactual"])


def modification_rate(important: Sequence[str], counterfactual: str) -> float | None:
    """The share of the important words that are gone, whatever their case."""
    wanted = {word.casefold() for word in important}
    left = {word.text.casefold() for word in words(counterfactual)}
    return len(wanted - left) / len(wanted) if wanted else None


def diversity(texts: Sequence[str], measure: Callable[[str, str], int] = distance) -> float | None:
    """The mean distance between the counterfactuals of one row. It takes two."""
    return fmean(measure(a, b) for a, b in combinations(texts, 2)) if len(texts) > 1 else None


def ceval_distance(before: str, after: str) -> int:
    """Levenshtein distance over spaCy's blank English tokens, of which a run of spaces is one."""
    tokenize = _spacy_tokenizer()
    return int(Levenshtein.distance([t.text for t in tokenize(before)], [t.text for t in tokenize(after)]))


@functools.cache
def _spacy_tokenizer() -> Any:
    try:
        import spacy
    except ImportError:
        raise UsageError("--ceval counts tokens with spaCy. Install it: pip install spacy") from None
    return spacy.blank("en").tokenizer
