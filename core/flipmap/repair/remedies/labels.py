"""Training without the rows whose labels are surely wrong: those that the `labels` check lists."""

from collections.abc import Iterator
from dataclasses import replace

from flipmap.maps.wrong_labels import review_labels
from flipmap.repair.problem import NoRemedy, Problem, Remedy
from flipmap.repair.remedies.short_rows import for_fine_tuning

_ROWS_PER_REVIEW = 10_000


def changes(problem: Problem) -> Iterator[Remedy]:
    def wrong_rows() -> list[int]:
        found: list[int] = []
        reviews, own = -(-len(problem.train) // _ROWS_PER_REVIEW), problem.own
        for first in range(reviews):
            problem.progress("Reviewing", first, reviews)
            part = replace(problem.train, frame=problem.train.frame[first::reviews])
            if review := review_labels(part, own.labels, None, own.encode, own.seed):
                found += part.frame.index[review.rows[review.wrong]].tolist()
        return found

    if not (wrong := set(problem.kept((), "wrong labels", wrong_rows).tolist())):
        raise NoRemedy("No training label is surely wrong.")
    problem.notes.append(f"The remedy labels leaves out {len(wrong):,} training rows.")
    drawn = for_fine_tuning(problem) if problem.is_fine_tuned else []
    yield Remedy("labels", of_rows=lambda rows: [r for r in (*rows, *drawn) if r.source_row not in wrong])
