"""TextAttack's side of `speed_textattack.py`, run by the Python of an environment that has it.

BAE-style, without the USE and part-of-speech constraints: words are ranked by deleting them, and each gets up
to 50 fills. Both models pad to the batch, not to 512 tokens. Arguments: a job as JSON, and the file to write.
"""

import json
import os
import sys
import tempfile
import time
from collections import OrderedDict
from pathlib import Path

STOP_WORDS = "a an the and or of to in on at by for with as is are was were be it its this that"

# Importing TextAttack downloads NLTK's data unless this mark exists, and then reads its stop words.
cache = Path(tempfile.mkdtemp())
os.environ |= {"TA_CACHE_DIR": str(cache), "NLTK_DATA": str(cache)}
(cache / "post_install_check_3").touch()
(cache / "corpora" / "stopwords").mkdir(parents=True)
(cache / "corpora" / "stopwords" / "english").write_text(STOP_WORDS.replace(" ", "\n"))

import textattack  # noqa: E402
import torch  # noqa: E402
from textattack.constraints import pre_transformation as constraints  # noqa: E402
from transformers import AutoModelForSequenceClassification, AutoTokenizer  # noqa: E402


class Wrapper(textattack.models.wrappers.ModelWrapper):
    def __init__(self, folder):
        self.model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)

    def __call__(self, texts):
        inputs = self.tokenizer(texts, padding=True, truncation=True, max_length=512, return_tensors="pt")
        with torch.inference_mode():
            return self.model(**inputs).logits.softmax(-1).numpy()


class Swap(textattack.transformations.WordSwapMaskedLM):
    def _encode_text(self, text):
        return self._lm_tokenizer(text, padding=True, truncation=True, max_length=512, return_tensors="pt")


def attack(row, wrapper, swap, budget):
    goal = textattack.goal_functions.TargetedClassification(
        wrapper, target_class=row["target"], query_budget=budget
    )
    rules = [
        constraints.RepeatModification(),
        constraints.StopwordModification(),
        constraints.InputColumnModification(["premise", "hypothesis"], {"premise"}),
    ]
    search = textattack.search_methods.GreedyWordSwapWIR("delete")
    example = OrderedDict(premise=row["text"], hypothesis=row["pair"]) if row["pair"] else row["text"]
    start = time.process_time()
    result = textattack.Attack(goal, rules, swap, search).attack(example, row["label"]).perturbed_result
    text = result.attacked_text.tokenizer_input
    return {
        "text": text[-1] if row["pair"] else text,
        "cpu_seconds": time.process_time() - start,
        "model_calls": goal.num_queries,
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    job, out = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
    wrapper, swap = Wrapper(job["model"]), Swap("bae", job["filler"])
    out.touch()
    for row in job["rows"][len(out.read_text().splitlines()) :]:
        found = attack(row, wrapper, swap, job["budget"])
        with out.open("a") as file:
            file.write(json.dumps(found) + "\n")
