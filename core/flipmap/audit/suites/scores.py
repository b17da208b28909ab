"""How models do on a suite, and whether that passes a gate."""

from collections.abc import Mapping
from dataclasses import asdict

import pandas as pd

from flipmap.audit.suites.split import sources
from flipmap.data.classes import listing
from flipmap.errors import OPTION, UsageError
from flipmap.generate.metrics.summary import originals
from flipmap.records import Example
from flipmap.stats.estimates import share
from flipmap.stats.paired import beyond_chance, paired

Group = tuple[str, str]
"""The `by` and `group` of a line of scores."""

OVERALL: Group = ("overall", "all")
_OTHERS = {"second": ("correct", "second_correct"), "baseline": ("baseline_correct", "correct")}
"""For each other model, the columns that say what was right before and after."""


def source_examples(cases: pd.DataFrame) -> dict[int, Example]:
    """By position, the source of each case that must not change the answer."""
    rows = enumerate(zip(cases["label"].isna(), cases["source_text"], cases["source_pair"], strict=True))
    return {n: Example(text, pair) for n, (has_no_label, text, pair) in rows if has_no_label}


def scored(cases: pd.DataFrame, answers: Mapping[str, Mapping[Example, str]]) -> pd.DataFrame:
    """The cases with `prediction` and `correct`, and with another model `fixed` and `broken`.

    `answers` has the model's under "", and another's under the prefix of its columns, "second" or "baseline".
    A case with no label is correct if its answer is `source_prediction`, the same model's for its source.
    """
    cases, unlabelled = cases.reset_index(drop=True), source_examples(cases)
    for role, said in answers.items():
        prefix, wanted = f"{role}_" if role else "", cases["label"]
        cases[f"{prefix}prediction"] = [said[example] for example in originals(cases)]
        if unlabelled:
            cases[f"{prefix}source_prediction"] = pd.Series({n: said[e] for n, e in unlabelled.items()})
            wanted = wanted.fillna(cases[f"{prefix}source_prediction"])
        cases[f"{prefix}correct"] = cases[f"{prefix}prediction"] == wanted
        if role:
            before, after = (cases[column] for column in _OTHERS[role])
            cases["fixed"], cases["broken"] = ~before & after, before & ~after
    return cases


def scores(cases: pd.DataFrame, other: str | None = None) -> pd.DataFrame:
    """Accuracy overall, by label source and by category: `by, group, accuracy, n, low, high`.

    Beside a baseline, `p` is the paired test's, and `regression` says where it holds after correction.
    Only the whole and its categories are tested.
    """
    cases = cases.assign(made_from=pd.Series(sources(cases), cases.index, object))
    groups = {OVERALL: cases}
    groups |= {
        (by, str(name)): part for by in ("label_source", "category") for name, part in cases.groupby(by)
    }
    lines, tests = {}, {}
    for (by, name), part in groups.items():
        lines[by, name] = line = {"by": by, "group": name, **asdict(share(part["correct"]))}
        if other:
            theirs = share(part[f"{other}_correct"])
            line |= {
                f"{other}_accuracy": theirs.mean,
                f"{other}_low": theirs.low,
                f"{other}_high": theirs.high,
            }
            line |= {change: int(part[change].sum()) for change in ("fixed", "broken")}
        # A category that holds every case would only repeat the overall test.
        if other == "baseline" and (by == "overall" or (by == "category" and len(part) < len(cases))):
            test = paired(part["baseline_correct"], part["correct"], part["made_from"])
            line["p"] = tests[by, name] = test.p_worse
    table = pd.DataFrame(lines.values()).rename(columns={"mean": "accuracy"})
    worse = beyond_chance(tests)
    return table.assign(regression=[group in worse for group in lines]) if other == "baseline" else table


def failed_gates(
    table: pd.DataFrame, overall: float | None, categories: Mapping[str | None, float], regression: bool
) -> dict[Group, str]:
    """Why each line of `scores` fails. In `categories`, None has the floor of those that are not named."""
    names = list(table["group"][table["by"] == "category"])
    if unknown := [name for name in categories if name is not None and name not in names]:
        raise UsageError(
            f'No case has the category "{unknown[0]}" that {OPTION.min_category} names. '
            f"There are: {listing(names)}."
        )
    failed = {}
    for line in table[table["by"] != "label_source"].to_dict("records"):
        group, accuracy, reasons = (line["by"], line["group"]), line["accuracy"], []
        floor = overall if group == OVERALL else categories.get(line["group"], categories.get(None))
        subject = "The accuracy" if group == OVERALL else f'The accuracy on "{line["group"]}"'
        if floor is not None and accuracy < floor:
            reasons.append(f"{subject}, {accuracy:.4f}, is below {floor}.")
        if regression and line["regression"]:
            reasons.append(
                f"{subject} fell from {line['baseline_accuracy']:.4f} to {accuracy:.4f}, "
                f"beyond chance (broken: {line['broken']:,}, fixed: {line['fixed']:,}, p = {line['p']:.2g})."
            )
        if reasons:
            failed[group] = " ".join(reasons)
    return failed
