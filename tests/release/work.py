"""Calls whose results the release of format 1 stored in workspace.zip. That file is never made again."""

MODEL = "linear:reviews"
FUNCTION = "python:release_model:classify"
FUNCTION_SOURCE = """def classify(texts):
    return [{"negative": 0.8, "positive": 0.2} if "not" in t else {"negative": 0.3, "positive": 0.7} for t in texts]
"""  # noqa: E501
RUNS = {
    "search": lambda w: w.generate("reviews", MODEL, sample=3),
    "settings": lambda w: w.generate("reviews", MODEL, rows=[0, 5], seed=4, budget=40, lock=["the"]),
    "dataset": lambda w: w.generate("reviews", MODEL, method="dataset", target="all", limit=4),
    "function": lambda w: w.generate("reviews", FUNCTION, method="dataset", limit=4),
    "pairs": lambda w: w.generate("sample-nli", "linear:sample-nli", edit="both", sample=1, budget=30),
}
TABLES = {
    "rows": lambda w: w.rows("reviews"),
    "predict": lambda w: w.predict("reviews", MODEL),
    "explain": lambda w: w.explain("reviews", MODEL, "occlusion", limit=2),
    "map": lambda w: w.map("reviews", MODEL, epochs=2),
    "dcc": lambda w: w.dcc("reviews", MODEL, epochs=2),
    "candidates": lambda w: w.export("search", candidates=True),
    "evaluate": lambda w: w.evaluate("search", perplexity=False, modification=False),
    "compare": lambda w: w.compare(["search", "dataset"], perplexity=False, modification=False),
    "shortcuts": lambda w: w.shortcuts("reviews", MODEL, leads=True),
    "suite": lambda w: w.suite("gate"),
    "run_suite": lambda w: w.run_suite("gate", MODEL, against="linear-reversed:reviews"),
    "submissions": lambda w: w.submissions("mine"),
    "corrections": lambda w: w.corrections("reviews"),
    "runs": lambda w: w.runs(),
    "datasets": lambda w: w.datasets(),
    "checkpoints": lambda w: w.checkpoints(),
    "evaluations": lambda w: w.evaluations(),
}
