"""Verbs that set runs beside each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from flipmap.catalog.evaluations import Evaluations
from flipmap.errors import OPTION, UsageError
from flipmap.generate.metrics import comparison
from flipmap.generate.metrics.measures import Measuring
from flipmap.generate.metrics.reading import ResultReader, Results, ResultSet
from flipmap.generate.metrics.service import Metrics
from flipmap.models.caps import Caps
from flipmap.models.keys import origin
from flipmap.models.kinds import ModelSpec
from flipmap.records import Progress, no_progress
from flipmap.training.copies import keys


@dataclass(eq=False)
class Comparisons:
    _evaluations: Evaluations
    _metrics: Metrics
    _reader: ResultReader

    def compare(
        self,
        /,
        sources: Sequence[Results],
        model: ModelSpec | None = None,
        *,
        api_key: str | None = None,
        max_requests: int | None = None,
        max_tokens: int | None = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> pd.DataFrame:
        """`source, metric, mean, n, low, high`, and each source's paired `difference` from the first one."""
        if isinstance(sources, str) or len(sources) < 2:
            raise UsageError("A comparison needs two runs or files, or more. For one, use `evaluate`.")
        if api_key and not options.get("llm_url"):  # An LLM judge is then on each run's own server.
            runs = filter(None, (self._reader.read(each, {}).run for each in sources))
            if len({origin(run.settings.llm_url) for run in runs if run.settings.llm_url}) > 1:
                raise UsageError(
                    f"These runs used several servers. Name that of the key with {OPTION.llm_url}."
                )
        measuring = Measuring.of(options, api_key, Caps(max_requests, max_tokens))
        made = [self._metrics.measured(source, measuring, progress, model) for source in sources]
        names = source_names(made)
        table = comparison.compared(
            [each.table for each in made], [{"source": name} for name in names], measuring.ceval
        )
        apart = [name for name in names[1:] if not table["difference_n"][table["source"] == name].any()]
        notes = [f"{name} shares no row with {names[0]}, so it has no paired differences." for name in apart]
        return self.keep("comparison", ", ".join(names), table, made, notes)

    def side_by_side(self, sources: Sequence[Results], row: int) -> pd.DataFrame:
        """What each source made of a row of the first one, which is found in the others by its texts."""
        made = [self._reader.read(source, {}) for source in sources]
        wanted = keys(made[0].table[made[0].table["row"].isin([row])]) if made else []
        if not wanted:
            raise UsageError(f"The first run has no row {row}. `flipmap export` lists its rows.")
        parts = (
            each.table.loc[[key == wanted[0] for key in keys(each.table)]].assign(source=name)
            for name, each in zip(source_names(made), made, strict=True)
        )
        table = pd.concat(parts, ignore_index=True)
        return table[["source", *table.columns.drop("source")]]

    def keep(
        self,
        kind: str,
        title: str,
        table: pd.DataFrame,
        made: Sequence[ResultSet],
        notes: Sequence[str] = (),
        **settings: object,
    ) -> pd.DataFrame:
        """Store a table that was made from several sources, with their notes and what reproduces each."""
        return self._evaluations.keep(
            kind,
            title,
            {**settings, "sources": [each.origin for each in made]},
            [*(note for each in made for note in each.notes), *notes],
            made_from=[version for each in made for version in each.inputs],
            summary=table,
        )


def source_names(made: Sequence[ResultSet]) -> list[str]:
    titles = Counter(each.title for each in made)
    return [m.title if titles[m.title] == 1 else f"{m.title} ({n})" for n, m in enumerate(made, 1)]
