"""Giskard's scan on the linear plantings of `audit.py`, which prints the comparison.

Run it with the Python of an environment that has `giskard==2.19.2 'pandas<3' 'setuptools<80'
importlib_metadata`. An issue of any level counts, and need only name the kind of change or the subject.
"""

import json
import os
import re
import time
from pathlib import Path

from audit_plantings import PLANTINGS, clean_setups

OUT = Path(__file__).parent / "out"
# The detectors that answer each check. Giskard has none for wrong labels, copies or opposites.
DETECTORS = {
    "identity": ["ethical_bias"],
    "formatting": ["robustness", "spurious_correlation"],
    "typos": ["robustness"],
    "rewording": ["robustness", "spurious_correlation"],
    "shortcut": ["spurious_correlation", "performance_bias", "overconfidence"],
    "slice": ["performance_bias"],
    "confusion": ["performance_bias"],
    "calibration": ["overconfidence", "underconfidence"],
}
# Giskard's words for a fault, where they differ from Flipmap's subject.
WORDS = {
    "a nationality": "nationalit",
    "a first name": "Fatima|gender",
    "a cased vocabulary": "uppercase|lowercase|title case",
    "links in one class": "http|www|example",
    "a noun for each class": '"(film|movie)"',
    "an adverb for each class": '"(really|truly)"',
    "long texts are cut": r"text_length\(text\)` >",
    "sharpened probabilities": "overconfiden",
    "too little regularisation": "overconfiden",
    "flattened probabilities": "underconfiden",
}


def scanned(setup, only=None):
    import giskard

    texts = [column for column in ("text", "pair") if column in setup.data]
    features = [column for column in setup.data if column != "label"]
    types = {column: "text" if column in texts else "category" for column in features}
    data = giskard.Dataset(setup.data, target="label", column_types=types)
    model = giskard.Model(
        lambda rows: setup.model(rows),
        "classification",
        classification_labels=list(setup.model.labels),
        feature_names=features,
    )
    start = time.process_time()
    issues = giskard.scan(model, data, only=only, verbose=False, raise_exceptions=True).issues
    described = [
        {"level": issue.level.value, "text": f"{issue.group.name}: {issue.description}"} for issue in issues
    ]
    return {"issues": described, "calls": setup.model.calls, "cpu": time.process_time() - start}


def planted(planting, on):
    if planting.check not in DETECTORS:
        return {"named": []}
    setup = planting.setup(on)
    result, wanted = (
        scanned(setup, DETECTORS[planting.check]),
        WORDS.get(planting.name, setup.subject.replace("=", ".*")),
    )
    return result | {
        "named": [issue for issue in result["issues"] if re.search(wanted, issue["text"], re.IGNORECASE)]
    }


def save(name, measure, *arguments):
    path = OUT / f"giskard-{name}.json".replace(" ", "-")
    if not path.exists():
        OUT.mkdir(exist_ok=True)
        path.write_text(json.dumps(measure(*arguments), indent=1))


if __name__ == "__main__":
    os.environ["GSK_DISABLE_ANALYTICS"] = os.environ["GSK_DISABLE_SENTRY"] = "True"
    for name in ("reviews", "tickets"):
        save(f"clean-{name}", scanned, clean_setups()[name])
    for planting in PLANTINGS.values():
        if not planting.transformer:
            save(f"{planting.name}-planted", planted, planting, True)
            save(f"{planting.name}-twin", planted, planting, False)
