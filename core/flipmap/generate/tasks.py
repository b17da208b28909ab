"""What a run asks of each row, and the method that answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from flipmap.generate.method import Method, MethodInputs, build_method
from flipmap.models.classifier import Classifier
from flipmap.records import Counterfactual, Example, Field, Request
from flipmap.store.runs import Scope

Result = tuple[int, Counterfactual]
"""A task's item, and its counterfactual."""


@dataclass(frozen=True, slots=True)
class Task:
    """A request before the classifier has spoken.

    `target` is a label, or the nth label other than the predicted one, or None for the runner-up.
    """

    item: int
    row: int | None
    example: Example
    field: Field
    target: str | int | None

    def request(self, inputs: MethodInputs) -> Request:
        original, target = inputs.classifier.verify(self.example), self.target
        if target is None:
            target = inputs.runner_up(self.example, original)
        elif isinstance(target, int):
            target = [label for label in original.labels if label != original.label][target]
        return Request(self.example, original, (target,) if target else (), self.field, self.row)


def tasks(
    rows: Sequence[tuple[int | None, Example, str | None]], scope: Scope, model: Classifier
) -> list[Task]:
    """Numbered by row, target and field. Each row comes with its own target, if it has one."""
    targets: list[Sequence[str | int | None]] = [[own] for _, _, own in rows]
    if scope.all_targets:
        targets = [range(len(model.labels) - 1)] * len(rows)
        if hasattr(model.model, "classify"):  # It may hand a row off, and then every label is another.
            answers = model.classify([example for _, example, _ in rows]).names(model.labels)
            targets = [model.labels if answer is None else targets[0] for answer in answers]
    wanted = (
        (row, example, field, target)
        for (row, example, _), own in zip(rows, targets, strict=True)
        for target, field in product(own, scope.fields)
    )
    return [Task(item, *parts) for item, parts in enumerate(wanted)]


@dataclass(eq=False)
class Generator:
    """Carries out tasks. It can be sent to a worker, which then builds the method for itself."""

    inputs: MethodInputs
    method: Method | None = None

    def __call__(self, chunk: Sequence[Task]) -> list[Result]:
        return list(self.stream(chunk))

    def stream(self, chunk: Sequence[Task]) -> Iterator[Result]:
        """An original is classified when the method comes to it, so a server need not wait for them all."""
        self.method = self.method or build_method(self.inputs)
        records = self.method.generate(task.request(self.inputs) for task in chunk)
        return zip((task.item for task in chunk), records, strict=True)
