"""The data and the models that faults are planted in. Giskard's environment imports this too: no Flipmap."""

import hashlib
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

DATA = Path(os.environ.get("FLIPMAP_DATA_DIR") or Path(__file__).resolve().parents[2] / "shared" / "data")
SMALL_TRANSFORMER = "sentence-transformers/all-MiniLM-L6-v2"
NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def reviews(seed):
    """IMDb: the 1,707 training reviews and the 488 test reviews."""
    for split in ("train", "test"):
        rows = pd.read_csv(DATA / f"cad/sentiment/orig/{split}.tsv", sep="\t")
        yield _shuffled(rows.set_axis(["label", "text"], axis=1), seed)


def tickets(seed, intents=16):
    """banking77: the 40 queries of each of some intents, half to train on."""
    rows = _shuffled(pd.read_csv(DATA / "banking77/test.csv").set_axis(["text", "label"], axis=1), seed)
    rows = rows[rows["label"].isin(rows["label"].unique()[:intents])]
    first = rows.groupby("label").cumcount() < 20
    return _shuffled(rows[first], seed), _shuffled(rows[~first], seed)


def pairs(seed):
    """SNLI: 6,000 pairs to train on, and 600 others."""
    rows = pd.read_csv(DATA / "snli/train_sample.csv").dropna().set_axis(["text", "pair", "label"], axis=1)
    rows = _shuffled(rows, seed)
    return rows[:6000], _shuffled(rows[6000:6600], seed)


def _shuffled(rows, seed):
    return rows.sample(frac=1, random_state=seed, ignore_index=True)


class Model:
    """Labels, and a function from a table of rows to their probabilities, which counts the rows."""

    def __init__(self, labels, function):
        self.labels, self.function, self.calls = tuple(labels), function, 0

    def __call__(self, rows):
        self.calls += len(rows)
        return self.function(rows)

    def then(self, change):
        return Model(self.labels, lambda rows: change(self.function(rows)))

    def reading(self, prepare):
        return Model(self.labels, lambda rows: self.function(rows.assign(text=rows["text"].map(prepare))))


def linear(train, c=10, **words):
    """TF-IDF and logistic regression. For a pair, it reads which words of the second text are new."""
    pipeline = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, **words), LogisticRegression(C=c, max_iter=500)
    )
    pipeline.fit(_texts(train), train["label"])
    return Model(pipeline.classes_, lambda rows: pipeline.predict_proba(_texts(rows)))


def _texts(rows):
    if "pair" not in rows:
        return rows["text"].tolist()
    texts = []
    for first, second in zip(rows["text"], rows["pair"], strict=True):
        old, said = set(re.findall(r"\w+", first.lower())), re.findall(r"\w+", second.lower())
        new = [word for word in said if word not in old]
        texts.append(" ".join([*said, *(f"new_{word}" for word in new), f"new_{min(len(new), 6)}"]))
    return texts


def fine_tuned(train, folder, epochs=6):
    """A six-layer MiniLM, whose top three layers are trained. It is kept under `folder`."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    path = Path(folder) / hashlib.sha256(train.to_csv().encode()).hexdigest()[:12]
    if not (path / "tokenizer_config.json").exists():
        torch.manual_seed(0)
        codes, labels = pd.factorize(train["label"], sort=True)
        tokenizer = AutoTokenizer.from_pretrained(SMALL_TRANSFORMER)
        network = AutoModelForSequenceClassification.from_pretrained(
            SMALL_TRANSFORMER, id2label=dict(enumerate(labels))
        ).train()
        network.base_model.requires_grad_(False)
        top = network.base_model.encoder.layer[3:].requires_grad_()
        head = {"params": network.classifier.parameters(), "lr": 1e-2}
        optimizer = torch.optim.AdamW([{"params": top.parameters()}, head], 3e-4, fused=True)
        for epoch in range(epochs):
            for batch in np.array_split(
                np.random.default_rng(epoch).permutation(len(train)), len(train) // 16
            ):
                inputs = tokenizer(train["text"].iloc[batch].tolist(), padding=True, return_tensors="pt")
                network(**inputs, labels=torch.tensor(codes[batch])).loss.backward()
                optimizer.step()
                optimizer.zero_grad()
        network.save_pretrained(path)
        tokenizer.save_pretrained(path)
    return str(path)
