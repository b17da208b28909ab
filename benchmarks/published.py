"""The four published methods with the default local LLM and default settings.

Rows: a seeded sample of 50 of CEval's SNLI test rows (the hypothesis is edited) and of 10 of its IMDb test
rows. The target is the runner-up label. Distance is the mean over flipped rows. The prompt was tuned on
training rows. Name `snli` or `imdb` to run one of the two.
"""

import sys

from common import DATA, NLI_MODEL, SENTIMENT_MODEL, Row, mean, requests_for, run_method, table

from flipmap import data as datasets
from flipmap.generate.method import MethodInputs
from flipmap.generate.published import Published
from flipmap.generate.shots import choose_shots
from flipmap.models.loading import load_classifier
from flipmap.run_settings import Settings

TASKS = {
    "snli": ("cad/NLI/original/test.tsv", 50, NLI_MODEL, "pair"),
    "imdb": ("cad/sentiment/orig/test.tsv", 10, SENTIMENT_MODEL, "text"),
}


def measure(task: str, method: str) -> Row:
    path, size, model, field = TASKS[task]
    whole, classifier, settings = datasets.load(DATA / path), load_classifier(model), Settings(method)
    shots = choose_shots(classifier, settings, [field], is_pair=whole.is_pair, rows=whole.examples())
    requests = requests_for(datasets.select(whole, sample=size, seed=0), classifier, field)
    rows = run_method(
        f"published-{task}-{method}", Published(MethodInputs(classifier, settings, shots)), requests
    )
    return {
        "Rows": f"{task}, {len(rows)}",
        "Method": method,
        "Flip rate": mean(row["flipped"] for row in rows),
        "Distance": mean(row["distance"] for row in rows if row["flipped"]),
        "No usable answer": sum(row["status"] != "ok" for row in rows),
        "Seconds a row": mean(row["seconds"] for row in rows),
        "CPU seconds a row": mean(row["cpu_seconds"] for row in rows),
        "Prompt tokens": round(mean(row["prompt_tokens"] for row in rows)),
        "Answer tokens": round(mean(row["completion_tokens"] for row in rows)),
    }


if __name__ == "__main__":
    methods = ("cgv", "vanilla", "cgg", "cggv")
    print(table([measure(task, method) for task in sys.argv[1:] or TASKS for method in methods]))
