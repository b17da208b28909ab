"""The audit against Giskard's scan: `python benchmarks/speed_giskard.py PYTHON [linear] [transformer]`

PYTHON is that of the environment of `audit_giskard.py`, with torch and transformers. The linear model gets
200 of IMDb's test reviews, and the default sentiment model `sample-reviews`. Giskard gets that as a
pipeline that reads texts sorted by length. Times are those of the call, with the model loaded.
"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from audit_models import SENTIMENT_MODEL, Model, linear, reviews
from audit_plantings import Setup


def rows_and_model(kind):
    if kind == "linear":
        train, test = reviews(0)
        return test[:200], linear(train)
    import transformers

    pipeline = transformers.pipeline("text-classification", SENTIMENT_MODEL, top_k=None, batch_size=16)

    def probabilities(rows):
        texts = sorted(set(rows["text"]), key=len)
        scores = ({each["label"]: each["score"] for each in answer} for answer in pipeline(texts))
        known = dict(zip(texts, scores, strict=True))
        return np.array([[known[text]["NEGATIVE"], known[text]["POSITIVE"]] for text in rows["text"]])

    rows = pd.read_csv(Path(__file__).parents[1] / "data" / "sample-reviews.csv")
    return rows[["text", "label"]], Model(["negative", "positive"], probabilities)


def ours(kind):
    from audit import audited

    from flipmap.models.loading import load_classifier

    if kind == "linear":
        return audited(*rows_and_model(kind))
    load_classifier(SENTIMENT_MODEL)
    return audited("sample-reviews", SENTIMENT_MODEL)


def theirs(kind, python):
    return json.loads(subprocess.check_output([python, __file__, "--scan", kind]).splitlines()[-1])


if __name__ == "__main__" and sys.argv[1] == "--scan":
    os.environ["GSK_DISABLE_ANALYTICS"] = os.environ["GSK_DISABLE_SENTRY"] = "True"
    from audit_giskard import scanned

    print(json.dumps(scanned(Setup(*rows_and_model(sys.argv[2]), ""))))
elif __name__ == "__main__":
    from common import compared, saved, table

    for kind in sys.argv[2:] or ("linear", "transformer"):
        own = saved(f"speed-audit-{kind}", partial(ours, kind))
        peer = saved(f"speed-giskard-{kind}", partial(theirs, kind, sys.argv[1]))
        calls = {"Our edited texts": own["calls"], "Their calls": peer["calls"]}
        print(table([compared(kind, "Giskard", own["cpu"], peer["cpu"]) | calls]), flush=True)
