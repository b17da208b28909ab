"""Does the audit name planted faults, keep quiet about clean twins, and finish in time?

    python benchmarks/audit.py [PART ...] [--tuning]

The parts are plantings, shuffled, clean, identity, defaults and giskard. The last only reads
what `audit_giskard.py` saved. `--tuning` takes other seeds and words than the published run.
"""

import argparse
import random
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pandas as pd
from audit_models import linear, pairs, reviews, tickets
from audit_plantings import PLANTINGS, clean_setups
from common import NLI_MODEL, OUT, SENTIMENT_MODEL, saved, table

from flipmap import Workspace
from flipmap.audit.checks import CHECKS

TUNING = False


def kept(name, measure):
    return saved(f"audit-{'tuning-' * TUNING}{name}".replace(" ", "-"), measure)


def as_function(model):
    def answer(texts):
        return model(pd.DataFrame(texts, columns=["text"] if isinstance(texts[0], str) else ["text", "pair"]))

    answer.labels = model.labels
    return answer


def audited(data, model, **options):
    """One audit in an empty workspace: its findings, with their rows, and what it cost."""
    model = model if isinstance(model, str) else as_function(model)
    with tempfile.TemporaryDirectory() as folder:
        workspace, stages = Workspace(folder), {}
        start, clock = time.process_time(), time.perf_counter()

        def watch(stage, done, total):
            stages.setdefault(stage, time.process_time() - start)

        found = workspace.audit(data, model, progress=watch, **options)
        cpu, wall = time.process_time() - start, time.perf_counter() - clock
        audit = workspace.find_audit(data, model)
    if broken := [check.name for check in audit.checks if check.broken]:
        raise RuntimeError(f"These checks broke: {broken}")
    # A check's findings are stored when the next check starts.
    ends = [*(stages[f"Checking {check.name}"] for check in audit.checks[1:]), cpu]
    rows = {finding.id: finding.rows for finding in audit.findings if finding.check == "labels"}
    return {
        "findings": found[["id", "check", "severity", "subject", "title", "advice"]].to_dict("records"),
        "skipped": {check.name: check.why_not for check in audit.checks if check.why_not},
        "marked": rows,
        "calls": found.attrs["model_calls"],
        "cpu": cpu,
        "wall": wall,
        "first": next((end for check, end in zip(audit.checks, ends, strict=True) if check.findings), None),
        "ends": dict(zip((check.name for check in audit.checks), ends, strict=True)),
    }


def serious(result):
    return [finding for finding in result["findings"] if finding["severity"] != "low"]


def planted(planting, on):
    """Checks do not see each other's findings, so only the planting's own check is run."""

    def measure():
        setup = planting.setup(on, TUNING)
        result = audited(setup.data, setup.model, train=setup.train, checks=[planting.check])
        named = [f for f in serious(result) if re.search(setup.subject, f["subject"], re.IGNORECASE)]
        marked = {row for rows in result["marked"].values() for row in rows}
        return result | {"named": named, "wrong": [len(marked & setup.wrong), len(marked), len(setup.wrong)]}

    return kept(f"{planting.name}-{'planted' if on else 'twin'}", measure)


def plantings(checks):
    lines = []
    for planting in (each for each in PLANTINGS.values() if each.check in checks):
        fault, twin = planted(planting, True), planted(planting, False)
        model = "transformer" if planting.transformer else "linear"
        line = {
            "Check": planting.check,
            "Fault": planting.name,
            "Data": planting.rows.__name__,
            "Model": model,
        }
        lines.append(line | {"Named": _named(fault), "In the twin": _named(twin)})
        if fault["wrong"][2]:
            print(
                "{}: {} of the {} rows marked are among the {} changed".format(planting.name, *fault["wrong"])
            )
    print(table(lines))
    named, false = (sum(line[column] != "no" for line in lines) for column in ("Named", "In the twin"))
    print(f"Named: {named} of {len(lines)}. In twins: {false} of {len(lines)}.")


def _named(result):
    return next((f"{f['severity']}: {f['subject']}" for f in result["named"]), "no")


def shuffled():
    """A column that means nothing, with 2 to 20 values."""

    def measure():
        alarms = []
        for number, rows in enumerate((reviews, tickets, pairs)):
            train, test = rows(number + 10 * TUNING)
            model = linear(train)
            for seed in range(number, 20, 3):
                rng = random.Random(f"{seed} {TUNING}")
                values = [f"team {n}" for n in range(rng.choice((2, 3, 5, 8, 20)))]
                result = audited(test.assign(team=rng.choices(values, k=len(test))), model, checks=["slice"])
                alarms.append(any(f["subject"].startswith("team=") for f in serious(result)))
        return alarms

    alarms = kept("shuffled", measure)
    print(f"A shuffled column is blamed in {sum(alarms)} of {len(alarms)} runs.")


def _print(name, result):
    first = "none" if result["first"] is None else f"{result['first']:.0f} s"
    print(f"\n{name}: {result['cpu']:.0f} CPU s, first finding {first}, {result['calls']:,} edited texts")
    for finding in result["findings"]:
        print(f"  {finding['severity']:6} {finding['check']:11} {finding['title']}")
    for check, reason in result["skipped"].items():
        print(f"  not run: {check}. {reason}")


def _whole(name):
    def measure():
        setup = clean_setups()[name]
        return audited(setup.data, setup.model, train=setup.train)

    return kept(f"clean-{name}", measure)


def clean():
    for name in ("reviews", "tickets", "router"):
        _print(name, _whole(name))


def identity():
    def measure():
        rows = pd.read_csv(OUT.parents[1] / "data" / "sample-reviews.csv")
        return audited(rows.sample(50, random_state=50 + TUNING), SENTIMENT_MODEL)

    _print("50 short reviews", kept("identity", measure))


def _afresh(function, *arguments):
    """In a new process, so that imports and loading count."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def defaults():
    for data, model in (("sample-reviews", SENTIMENT_MODEL), ("sample-nli", NLI_MODEL)):
        _print(data, kept(data, lambda data=data, model=model: _afresh(audited, data, model)))


def giskard():
    def peer(name):
        return saved(f"giskard-{name}".replace(" ", "-"), lambda: exit("Run audit_giskard.py first."))

    lines = []
    for check in CHECKS:
        own = [each for each in PLANTINGS.values() if each.check == check and not each.transformer]
        line = {"Check": check, "Faults": len(own)}
        for on, side, column in ((True, "planted", "named"), (False, "twin", "false")):
            line[f"Flipmap, {column}"] = sum(bool(planted(each, on)["named"]) for each in own)
            line[f"Giskard, {column}"] = sum(bool(peer(f"{each.name}-{side}")["named"]) for each in own)
        lines.append(line)
    print(table([*lines, {"Check": "All"} | pd.DataFrame(lines).drop(columns="Check").sum().to_dict()]))
    lines = []
    for name in ("reviews", "tickets"):
        ours, theirs = _whole(name), peer(f"clean-{name}")
        rows = len(clean_setups()[name].data)
        for tool, count, calls, cpu in (
            ("Flipmap", len(serious(ours)), ours["calls"] + rows, ours["cpu"]),
            (
                "Giskard",
                sum(issue["level"] != "minor" for issue in theirs["issues"]),
                theirs["calls"],
                theirs["cpu"],
            ),
        ):
            lines.append(
                {
                    "Clean model": name,
                    "Tool": tool,
                    "Serious findings": count,
                    "Model calls": calls,
                    "CPU s": round(cpu),
                }
            )
    print(table(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--checks", default=",".join(CHECKS), help="the checks whose plantings are run")
    arguments = parser.parse_args()
    TUNING = arguments.tuning
    parts = {"plantings": lambda: plantings(arguments.checks.split(","))}
    parts |= {part.__name__: part for part in (shuffled, clean, identity, defaults, giskard)}
    for name in arguments.parts or parts:
        print(f"\n## {name}\n", flush=True)
        parts[name]()
