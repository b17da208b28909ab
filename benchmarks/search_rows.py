"""One side of `search_versions.py`: search with whichever Flipmap is on the path, through its public verbs.

Arguments: a task, and the file to write. A first run on two other rows keeps loading out of the time.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from common import DATA, NLI_MODEL, SENTIMENT_MODEL
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import Workspace

ROWS = 100
TASKS = {
    "hypotheses": DATA / "cad/NLI/original/test.tsv",
    "reviews": "sample-reviews",
    "tickets": DATA / "banking77/test.csv",
}


def router(rows):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, max_iter=1000))
    return pipeline.fit(rows["text"], rows["label"])


def searched(task, workspace):
    data = TASKS[task]
    chosen = workspace.rows(data, sample=ROWS)["row"].tolist()
    if task == "tickets":  # Rules were written after reading the flips of those.
        chosen = workspace.rows(data).query("row not in @chosen")["row"].sample(ROWS, random_state=1).tolist()
    rest = workspace.rows(data).query("row not in @chosen")
    model = NLI_MODEL if task == "hypotheses" else SENTIMENT_MODEL
    if task == "tickets":
        pipeline = router(rest)
        model = workspace.classifier(
            lambda texts: pipeline.predict_proba(texts), labels=list(pipeline.classes_)
        )
    workspace.generate(data, model, rows=rest["row"][:2].tolist())
    start = time.process_time()
    found = workspace.generate(data, model, rows=chosen)
    seconds = time.process_time() - start
    found["original"] = found["pair" if task == "hypotheses" else "text"]
    columns = ["original", "counterfactual", "flipped", "distance", "model_calls", "garbled"]
    return {"cpu_seconds": seconds, "rows": json.loads(found.filter(columns).to_json(orient="records"))}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(sys.argv[2]).write_text(json.dumps(searched(sys.argv[1], Workspace(folder)), indent=1))
