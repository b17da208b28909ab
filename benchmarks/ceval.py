"""CEval's published figures, computed again from its result files with `flipmap evaluate FILE --ceval`.

Only the texts and the stored predictions are read. Perplexity is measured for IMDb alone: the SNLI files' own
perplexities do not give the paper's.
"""

from common import DATA, OUT, saved, table

from flipmap import Workspace

PUBLISHED = {
    ("IMDb", "MiCE"): "1.00, 38.5, 62.1",
    ("IMDb", "CREST"): "0.71, 70.5, 44.7",
    ("SNLI", "MiCE"): "0.85, 5.6",
    ("SNLI", "CREST"): "0.46, 3.5",
}


def measure(task: str, tool: str) -> dict[str, object]:
    file = DATA / "ceval" / f"{task}_{tool}_auto_eval.csv".lower()
    summary = Workspace(OUT / "evaluation-workspace").evaluate(file, ceval=True, perplexity=task == "IMDb")
    means = summary.set_index("metric")["mean"]
    return {
        "Rows": f"{task}, {tool}",
        "Flip rate": means["flip_rate"],
        "Distance": means["distance"],
        "Perplexity": means["perplexity"] if task == "IMDb" else "",
        "From CEval's own per-row values": PUBLISHED[task, tool],
    }


if __name__ == "__main__":
    print(
        table(
            [
                saved(f"ceval-{task}-{tool}".lower(), lambda t=(task, tool): measure(*t))
                for task, tool in PUBLISHED
            ]
        )
    )
