"""`predict` and the sentence encoder against other runtimes, in float32 on one thread.

    python benchmarks/speed_runtimes.py

It needs `onnx`, and `openvino` installed with --no-deps, which leaves out its telemetry.
Models are loaded and warm, and the times include tokenizing. The peers get
the texts sorted by length, in batches of 16, and each time is the best of two. `export` is what ONNX Runtime
and OpenVINO cost first, for a checkpoint that comes without an ONNX file.
"""

import os
import tempfile
import time
from functools import partial

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import openvino
import pandas as pd
import torch
import transformers
from common import DATA, NLI_MODEL, saved, table
from sentence_transformers import SentenceTransformer

from flipmap import Example
from flipmap.models import hub
from flipmap.models.defaults import DEFAULT_MODELS
from flipmap.models.encoder import load_encoder
from flipmap.models.loading import load_classifier

BATCH = 16
ROWS = pd.read_csv(DATA / "snli/train_sample.csv").sample(200, random_state=1).iloc[:, :2].to_numpy().tolist()


def seconds(work, times=2):
    taken = []
    for _ in range(times):
        start = time.process_time()
        work()
        taken.append(time.process_time() - start)
    return min(taken)


class FirstOutput(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, ids, mask):
        return self.network(input_ids=ids, attention_mask=mask)[0]


def exported(auto_class, folder, texts):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = FirstOutput(auto_class.from_pretrained(folder, attn_implementation="eager")).eval()

    def batches():
        ids = sorted(tokenizer(texts)["input_ids"], key=len)
        for first in range(0, len(ids), BATCH):
            yield dict(tokenizer.pad({"input_ids": ids[first : first + BATCH]}, return_tensors="np"))

    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        sample = next(batches())
        axes, inputs = {name: [0, 1] for name in sample}, tuple(map(torch.tensor, sample.values()))
        form = {"input_names": list(sample), "dynamic_axes": axes, "dynamo": False}
        export = partial(torch.onnx.export, network, inputs, file.name, **form)
        cost = seconds(export, times=1)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(file.name, options)
        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
        compiled = openvino.Core().compile_model(file.name, "CPU", settings)
    return {
        "ONNX Runtime": seconds(lambda: [session.run(None, batch) for batch in batches()]),
        "OpenVINO": seconds(lambda: list(map(compiled, batches()))),
        "export": cost,
    }


def predict():
    folder, ours = hub.fetch(NLI_MODEL), load_classifier(NLI_MODEL)
    examples, quick = [Example(*row) for row in ROWS], ours.quick()
    pipeline = transformers.pipeline("text-classification", str(folder))
    pairs = [{"text": a, "text_pair": b} for a, b in sorted(ROWS, key=lambda row: len("".join(row)))]
    # A search's batches are as small as these, and their texts as alike in length.
    ordered = sorted(examples, key=lambda example: len(example.joined))
    few = [ordered[first : first + 8] for first in range(0, len(ordered), 8)]
    return {
        "Flipmap": seconds(partial(ours.classify, examples)),
        "Library": seconds(partial(pipeline, pairs, batch_size=BATCH)),
        **exported(transformers.AutoModelForSequenceClassification, folder, list(map(tuple, ROWS))),
        "Flipmap's int8 copy": seconds(partial(quick.classify, examples)),
        "The same, 8 at a time": seconds(lambda: list(map(quick.classify, few))),
    }


def encoder():
    folder, texts = hub.fetch(DEFAULT_MODELS["encoder"], is_encoder=True), list(map(" ".join, ROWS))
    return {
        "Flipmap": seconds(partial(load_encoder()._encode, texts)),  # `embed` would remember them.
        "Library": seconds(partial(SentenceTransformer(str(folder)).encode, texts, batch_size=BATCH)),
        **exported(transformers.AutoModel, folder, texts),
    }


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    for work in (predict, encoder):
        print(table([{"Work": work.__name__, **saved(f"speed-runtimes-{work.__name__}", work)}]), end="\n\n")
