"""`search` against the release 0f0f678: python benchmarks/search_versions.py CHECKOUT_OF_THE_RELEASE

Each version edits the same 100 hypotheses, short reviews and tickets in a process of its own. Their flips are
shuffled together into `out/to-read.tsv`, which does not say who wrote what. `garbled.json` holds the ids that
a language model, reading that file, called garbled: ungrammatical or meaningless by the edit's fault. An edit
that is merely odd, untrue or at odds with the rest of its text is not.
"""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

from common import OUT, ROOT, mean, table
from search_rows import TASKS

HERE = Path(__file__).parent


def found(task, version, checkout):
    path = OUT / f"versions-{task}-{version}.json"
    if not path.exists():
        OUT.mkdir(exist_ok=True)
        environment = os.environ | {"PYTHONPATH": str(Path(checkout) / "core"), "OMP_NUM_THREADS": "1"}
        subprocess.check_call([sys.executable, HERE / "search_rows.py", task, path], env=environment)
    return json.loads(path.read_text())


def id_of(row):
    return hashlib.sha256(f"{row['original']}\n{row['counterfactual']}".encode()).hexdigest()[:6]


def line(task, version, result, garbled):
    flips = [row for row in result["rows"] if row["flipped"]]
    bad = [row for row in flips if id_of(row) in garbled]
    return {
        "Rows": task,
        "Version": version,
        "Flips": len(flips),
        "Distance": mean(row["distance"] for row in flips),
        "Garbled": len(bad),
        "Of those, marked": sum(row.get("garbled", False) for row in bad),
        "Calls a row": round(mean(row["model_calls"] for row in result["rows"])),
        "CPU seconds": round(result["cpu_seconds"]),
    }


if __name__ == "__main__":
    versions = {"release": sys.argv[1], "now": ROOT}
    results = {(t, v): found(t, v, checkout) for t in TASKS for v, checkout in versions.items()}
    flips = {id_of(row): row for result in results.values() for row in result["rows"] if row["flipped"]}
    lines = [f"{key}\t{row['original']!r}\t{row['counterfactual']!r}\n" for key, row in sorted(flips.items())]
    (OUT / "to-read.tsv").write_text("".join(lines))
    labels = json.loads((HERE / "garbled.json").read_text())
    if labels["read"] != (read := hashlib.sha256(" ".join(sorted(flips)).encode()).hexdigest()[:12]):
        print(f"The flips are not those that were read. Read them again, as {read}.")
    print(table([line(*key, result, labels["garbled"]) for key, result in results.items()]))
