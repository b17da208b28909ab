"""Trying remedies alone and together on the validation rows, and ranking those that are worth having."""

import importlib
import math
import timeit
import uuid
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from flipmap.audit.running import run_check
from flipmap.errors import ModelError
from flipmap.models.abilities import Trainable
from flipmap.models.classifier import Classifier
from flipmap.records import Example
from flipmap.repair.problem import LEANS, NoRemedy, Problem, Recipe, Remedy, name_of, training_of
from flipmap.repair.remedies import REMEDIES
from flipmap.repair.saving import megabytes_of

# The chance that some remedy passes for a gain by luck. Those that are tried share it.
_LUCK = 0.2
_TIMED_TEXTS, _TIMINGS = 16, 3
# Of 4 GB, the libraries, the rows and the trials take the rest.
_MOST_BYTES = 2e9
# A step of the user's own may lack what a remedy expects of scikit-learn's. The other remedies go on.
_MISFITS = ModelError, AttributeError, TypeError, ValueError


@dataclass(frozen=True, eq=False)
class RecipeTrial:
    """A recipe on the validation rows.

    A finding is `eased` where its failures are halved, beyond chance. It is left unless its check also stops
    reporting it.
    """

    recipe: Recipe
    metric: float
    low: float
    high: float
    findings_left: int
    eased: int
    megabytes: float
    ms_per_text: float

    @property
    def remedy(self) -> str:
        return name_of(self.recipe)


def changes(name: str, problem: Problem, *recipe: Recipe) -> Iterable[Remedy]:
    found: Iterable[Remedy] = importlib.import_module(f"flipmap.repair.remedies.{name}").changes(
        problem, *recipe
    )
    return found


def try_remedies(problem: Problem, names: Collection[str]) -> list[RecipeTrial]:
    """The user's own recipe, each remedy in its best setting, and then the best ones together."""
    trials: dict[str, RecipeTrial] = {}
    cut: dict[Recipe, Recipe] = {}

    def decided(recipe: Recipe) -> Recipe:
        """With its cut-off chosen again, where that is better."""
        if recipe not in cut:
            cut[recipe] = recipe
            with suppress(NoRemedy):
                for cutoff in changes("threshold", problem, recipe) if "threshold" in names else ():
                    if problem.beats((*recipe, cutoff), recipe, LEANS) or problem.objection(recipe):
                        cut[recipe] = (*recipe, cutoff)
        return cut[recipe]

    def merit(recipe: Recipe) -> float:
        return problem.score(decided(recipe))

    def listed(recipe: Recipe) -> RecipeTrial:
        """The recipe's trial with its cut-off. Both go into the table."""
        rows = problem.rows_for(recipe, problem.rows)
        if sum(sum(map(change.memory, rows)) for change in recipe) > _MOST_BYTES:
            problem.notes.append(f"A fit of {name_of(recipe)} on {len(rows):,} rows could take over 4 GB.")
            raise NoRemedy("It would take too much memory.")
        for each in (recipe, decided(recipe)) if recipe and recipe == training_of(recipe) else [recipe]:
            trials[name_of(each)] = last = _trial(problem, each)
        return last

    def best_of(recipes: Sequence[Recipe]) -> RecipeTrial:
        return listed(recipes[0] if len(recipes) == 1 else max(recipes, key=merit))

    own, alone = listed(()), dict[RecipeTrial, list[Recipe]]()
    for number, name in enumerate((n for n in names if problem.base or n == "threshold"), 1):
        problem.progress.step = f"Trying {name}, {number} of {len(names)}"
        try:
            if not (settings := list[Recipe](zip(changes(name, problem)))):
                raise NoRemedy("The model has no setting for it.")
            alone[best_of(settings)] = settings
        except _MISFITS as error:
            cause = error if isinstance(error, NoRemedy) else error.__cause__ or error
            problem.notes.append(f"Left out: {name}. {getattr(cause, 'template', cause)}")
    best, problem.progress.step = own, "Trying remedies together"
    # A remedy with several settings comes last: the best regularisation depends on the features.
    for trial in sorted(alone, key=lambda trial: (len(alone[trial]), -trial.metric)):
        is_useless = len(alone[trial]) == 1 and problem.beats((), trial.recipe, LEANS)
        if not (added := training_of(trial.recipe)) or is_useless:
            continue
        # There are several folds only where a fit is quick.
        together = [
            tuple(sorted(training_of(best.recipe) + more, key=lambda each: REMEDIES.index(each.remedy)))
            for more in (alone[trial] if problem.folds[1:] else [added])
        ]
        with suppress(*_MISFITS):
            new = trial if best is own else best_of(together)
            if best is own or (new.metric > best.metric) or new.eased > best.eased:
                best = new
    return list(trials.values())


def ranked(problem: Problem, trials: Sequence[RecipeTrial], is_asked_for: bool) -> list[RecipeTrial]:
    """Those that beat the user's model, the winner first. Rows that are asked for need only pass.

    The best of many is partly the luckiest. So a gain must be clear even among so many, and of the trials
    within a standard error of the best, the one that mends most wins, and then the smallest.
    """
    useful = [
        trial
        for trial in trials[1:]
        if not (problem.objection(trial.recipe) or problem.scored(trial.recipe).scorecard.missed_floors)
        and (is_asked_for or trial.eased or problem.is_gain(trial.recipe, _LUCK / len(trials)))
    ]
    useful.sort(key=lambda trial: -trial.metric)
    equals = [trial for trial in useful if not problem.beats(useful[0].recipe, trial.recipe, LEANS)]
    equals.sort(key=lambda t: (t.findings_left, -t.eased, t.megabytes // 1, len(t.recipe)))
    return list(dict.fromkeys([*equals, *useful]))


def _ms_per_text(classifier: Classifier, examples: Sequence[Example]) -> float:
    """A number makes the texts new to every cache."""
    texts = [each.with_field("text", f"{each.text} {uuid.uuid4().int % 10**6}") for each in examples]
    return 1000 * timeit.timeit(lambda: classifier.classify(texts), number=1) / len(texts)


def _trial(problem: Problem, recipe: Recipe) -> RecipeTrial:
    def costs() -> list[float]:
        if not problem.base:
            return [math.nan, math.nan]
        classifier = problem.classifier(recipe, problem.folds[0])
        trained = problem.trial(training_of(recipe), problem.folds[0])
        return [
            megabytes_of(trained.content if trained else classifier.ability(Trainable).network),
            min(_ms_per_text(classifier, problem.own.examples[:_TIMED_TEXTS]) for _ in range(_TIMINGS)),
        ]

    def still_reported() -> list[bool]:
        checks = {problem.findings[finding] for finding in eased}
        found = [f for check in checks for f in run_check(check, problem.audits(recipe)[0]).findings]
        return [
            any(f.ids & finding.ids and (f.severity != "low" or finding.severity == "low") for f in found)
            for finding in eased
        ]

    eased = [
        finding
        for finding in (problem.findings if recipe else ())
        if (tests := problem.tests(recipe, finding)).outcome in ("better", "fixed")
        and 2 * tests.rate_after.mean <= tests.rate_before.mean
    ]
    metric = problem.compared((), recipe)[0].after
    megabytes, ms_per_text = problem.kept(training_of(recipe), "costs", costs).tolist()
    return RecipeTrial(
        recipe=recipe,
        metric=metric.mean,
        low=metric.low,
        high=metric.high,
        findings_left=len(problem.findings)
        - len(eased)
        + int(problem.kept(recipe, "left", still_reported).sum()),
        eased=len(eased),
        megabytes=megabytes,
        ms_per_text=ms_per_text,
    )
