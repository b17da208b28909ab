"""How fast `cgv` is, with 10 samples, on SNLI test rows. Models are loaded and warm.

Local: the default LLM on 4 rows, against transformers' `generate` with `num_return_sequences`. Both get the
same prompts, precision, sampling settings, stop text and limit on tokens, and take turns row by row.
Server: whole runs, stored, on a scripted server that takes 1 s to answer, against one request after another.
It gives 10 distinct answers at once, as vLLM does, or one a request, as Ollama does.
"""

import os
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial

import torch
from common import DATA, NLI_MODEL, ROOT, Row, compared, requests_for, saved, table
from transformers import AutoModelForCausalLM

from flipmap import Workspace
from flipmap import data as datasets
from flipmap.generate.method import MethodInputs
from flipmap.generate.published import Published
from flipmap.generate.shots import choose_shots
from flipmap.models import pretrained
from flipmap.models.defaults import default_model
from flipmap.models.device import helper_dtype
from flipmap.models.llm import Completion, Message, Reply, Sampling
from flipmap.models.llms import load_llm
from flipmap.models.loading import load_classifier
from flipmap.records import Request, Usage
from flipmap.run_settings import Settings

sys.path.append(str(ROOT / "tests"))
from scripted_server import ScriptedServer

TEST = DATA / "cad/NLI/original/test.tsv"


class PlainGenerate:
    identity, concurrency = "generate", 1

    def __init__(self, name: str) -> None:
        self.network, self.tokenizer, _ = pretrained.load_pretrained(
            AutoModelForCausalLM, name, dtype=helper_dtype()
        )

    def complete(self, messages: Sequence[Message], sampling: Sampling) -> Reply:
        turns = [{"role": message.role, "content": message.content} for message in messages]
        prompt = self.tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        inputs = self.tokenizer(prompt + sampling.start, add_special_tokens=False, return_tensors="pt")
        torch.manual_seed(sampling.seed)
        answers = self.network.generate(
            **inputs.to(self.network.device),
            do_sample=True,
            temperature=sampling.temperature,
            num_return_sequences=sampling.n,
            max_new_tokens=sampling.max_tokens,
            stop_strings=sampling.stop,
            tokenizer=self.tokenizer,
        )[:, inputs["input_ids"].shape[1] :]
        texts = self.tokenizer.batch_decode(answers, skip_special_tokens=True)
        return Reply(tuple(Completion(sampling.start + text) for text in texts), Usage())


def prepare(settings: Settings, rows: int) -> tuple[MethodInputs, list[Request]]:
    classifier = load_classifier(NLI_MODEL)
    data = datasets.select(datasets.load(TEST), sample=rows, seed=0)
    shots = choose_shots(classifier, settings, ["pair"], is_pair=True)
    return MethodInputs(classifier, settings, shots, api_key=""), requests_for(data, classifier, "pair")


def seconds(method: Published, requests: Sequence[Request]) -> float:
    start = time.perf_counter()
    list(method.generate(requests))
    return time.perf_counter() - start


def local() -> Row:
    inputs, requests = prepare(Settings("cgv"), 4)
    llms = load_llm(default_model("llm")), PlainGenerate(default_model("llm"))
    for llm in llms:
        llm.complete([Message("user", "Hello")], Sampling(max_tokens=2, stop="</new>"))
    times = [[seconds(Published(inputs, llm), [request]) for llm in llms] for request in requests]
    return compared("cgv, local LLM, 4 rows", "generate", *map(sum, zip(*times, strict=True)))


def server(model: str, rows: int, most_samples: int) -> Row:
    def slow_edits(body: Row) -> list[str]:
        time.sleep(1)
        text = re.findall("Hypothesis: (.*)", body["messages"][-1]["content"])[0]
        count = min(body.get("n", 1), most_samples)
        return [f"<new>{text} Take {(body['seed'] + i) % 100}.</new>" for i in range(count)]

    def run(concurrency: str, rows: int) -> float:
        os.environ["FLIPMAP_LLM_CONCURRENCY"] = concurrency
        start = time.perf_counter()
        workspace.generate(
            TEST, model, method="cgv", llm="scripted", llm_url=scripted.url, sample=rows, fresh=True
        )
        return time.perf_counter() - start

    with ScriptedServer(slow_edits) as scripted, tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        run("", 1)
        times = run("", rows), run("1", rows)
    work = f"cgv, {rows} rows, {most_samples} samples a request, {model.partition(':')[0]}"
    return compared(work, "one request after another", *times)


SERVERS = {
    "server": (NLI_MODEL, 64, 10),
    "server-single": (NLI_MODEL, 8, 1),
    "server-linear": (f"linear:{DATA / 'cad/NLI/original/train.tsv'}", 64, 10),
}

if __name__ == "__main__":
    found = [saved(f"speed-llm-{name}", partial(server, *setup)) for name, setup in SERVERS.items()]
    print(table([*found, saved("speed-llm-local", local)]))
