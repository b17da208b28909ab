"""Where `flipmap shortcuts` ranks known artifacts, and a planted word, with its default settings.

SNLI: the 20,000 training pairs and the default NLI model. IMDb: the 1,707 training reviews, with "zorblat"
at a random place in 30% of the positive ones, and a linear model trained on them.
"""

import random
import time

from common import DATA, NLI_MODEL, OUT, saved, table

from flipmap import Workspace

ARTIFACTS = ["nobody", "sleeping", "outdoors", "outside", "no", "cat", "tall"]
PLANTED = "zorblat"


def measure(data: object, model: str, wanted: list[str]) -> dict[str, object]:
    start = time.perf_counter()
    found = Workspace(OUT / "evaluation-workspace").shortcuts(data, model)
    seconds = time.perf_counter() - start
    found.insert(0, "rank", found.index + 1)
    shown = found[(found["rank"] <= 10) | found["pattern"].isin(wanted)]
    columns = ["rank", "pattern", "field", "label", "rows", "z", "effect"]
    return {"seconds": seconds, "ranked": len(found), "lines": shown[columns].to_dict("records")}


def planted_reviews() -> str:
    reviews = (
        Workspace(OUT / "evaluation-workspace")
        .dataset(DATA / "cad/sentiment/orig/train.tsv")
        .frame[["text", "label"]]
    )
    rng = random.Random(0)
    for row in reviews[reviews["label"] == "Positive"].sample(frac=0.3, random_state=0).index:
        words = reviews.at[row, "text"].split(" ")
        words.insert(rng.randint(0, len(words)), PLANTED)
        reviews.at[row, "text"] = " ".join(words)
    reviews.to_csv(OUT / "planted.csv", index=False)
    return str(OUT / "planted.csv")


if __name__ == "__main__":
    planted = planted_reviews()
    tasks = {
        "snli": (DATA / "snli/train_sample.csv", NLI_MODEL, ARTIFACTS),
        "planted": (planted, f"linear:{planted}", [PLANTED]),
    }
    for name, task in tasks.items():
        result = saved(f"shortcuts-{name}", lambda task=task: measure(*task))
        print(f"\n{name}: {result['ranked']} patterns ranked in {result['seconds']:.0f} s\n")
        print(table(result["lines"]))
