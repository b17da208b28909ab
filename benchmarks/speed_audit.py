"""What a user waits for: whole processes with the default models.

    python benchmarks/speed_audit.py [CASE ...]

Each case starts with an empty workspace and with the models downloaded. The tweets are Davidson's, and their
model is TF-IDF with logistic regression. The 200,000 rows are those tweets repeated, each with a number.
Compile Flipmap's bytecode first, as installing it does. It times the version on PYTHONPATH.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial

import joblib
import pandas as pd
from common import DATA, SENTIMENT_MODEL, saved, table, tfidf_model

MODEL = "--model sklearn:model.joblib"
TWEETS = f"audit 3000.csv {MODEL} --train train.csv"
REVIEWS = f"audit sample-reviews --model {SENTIMENT_MODEL}"
MENDED = "--checks formatting,typos,identity,shortcut --save mended"
REPAIR = f"repair 2000.csv --model sklearn:2000.joblib --test 300.csv {MENDED}"
# The commands of a case share a workspace.
CASES = {
    "300": {"Audit of 300 tweets": f"audit 300.csv {MODEL}"},
    "3000": {
        "Audit of 3,000 tweets with 9,000 training rows, and its report": f"{TWEETS} --report report.html",
        "The same audit again": TWEETS,
    },
    "others": {"The same for 3,000 others": f"{TWEETS.replace('3000', 'others')} --report report.html"},
    "200000": {
        "Audit of 200,000 tweets": f"audit 200000.csv {MODEL}",
        "Its report": f"report 200000.csv {MODEL} --out report.html",
    },
    "repair": {"A repair's rows, from 2,000 tweets": REPAIR},
    "reviews": {"Audit of `sample-reviews`, the default model": REVIEWS, "The same again": REVIEWS},
}


def write_inputs():
    train, test = (pd.read_csv(DATA / "davidson" / f"{part}.csv") for part in ("train", "test"))
    train = pd.concat([train, test[5000:]])
    train.to_csv("train.csv", index=False)
    test[2000:5000].to_csv("others.csv", index=False)
    joblib.dump(tfidf_model(train), "model.joblib")
    joblib.dump(tfidf_model(train[:2000]), "2000.joblib")
    many = test.sample(200_000, replace=True, random_state=0, ignore_index=True)
    for rows in (
        test[:300],
        train[:2000],
        test[:3000],
        many.assign(text=many["text"] + " " + many.index.astype(str)),
    ):
        rows.to_csv(f"{len(rows)}.csv", index=False)


def cost(line, workspace):
    process = subprocess.Popen([sys.executable, "-m", "flipmap", *line.split(), "--workspace", workspace])
    _, status, used = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 3):  # 3 is a repair's "Cannot tell".
        sys.exit(f"This failed: {line}")
    return {"CPU seconds": used.ru_utime + used.ru_stime, "Peak MB": used.ru_maxrss // 1000}


def measure(case):
    return [{"Work": work, **cost(line, case)} for work, line in CASES[case].items()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs()
        cases = [saved(f"speed-audit-{case}", partial(measure, case)) for case in sys.argv[1:] or CASES]
    print(table([line for lines in cases for line in lines]))
