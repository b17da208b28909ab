"""The sentence encoder gives the vectors of sentence-transformers, and encodes no text twice."""

import subprocess
import sys

import numpy as np
import pytest

from flipmap import Example
from flipmap.models import hub
from flipmap.models.defaults import DEFAULT_MODELS
from flipmap.models.encoder import Encoder

TEXTS = [
    "Where is my card?",
    "",
    "  Café [SEP] 你好 🙂 [PAD]",
    "On and on. " * 80,
    "Where is my card?",
]


@pytest.mark.slow
@pytest.mark.parametrize("has_export", [True, False])
def test_the_default_encoder_gives_the_librarys_vectors(has_export, monkeypatch):
    from sentence_transformers import SentenceTransformer

    if not has_export:
        monkeypatch.setattr(hub, "optional_file", lambda *where: None)
    name = DEFAULT_MODELS["encoder"]
    expected = SentenceTransformer(str(hub.fetch(name, is_encoder=True))).encode(TEXTS)
    np.testing.assert_allclose(Encoder(name).embed(list(map(Example, TEXTS))), expected, atol=1e-5)


@pytest.mark.slow
def test_the_default_encoder_needs_no_torch_and_reports_to_nobody(monkeypatch):
    monkeypatch.setenv("FLIPMAP_DEVICE", "cpu")
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    script = (
        "import os, sys; from flipmap.models.encoder import load_encoder; "
        "print(load_encoder().width, 'torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["384", "False", "1"]


def test_no_text_is_encoded_twice(tiny_encoder, monkeypatch):
    encoder, asked = Encoder(str(tiny_encoder)), []
    encode = encoder._encode
    monkeypatch.setattr(encoder, "_encode", lambda texts: asked.extend(texts) or encode(texts))
    first = encoder.embed([Example("good"), Example("bad film"), Example("good")])
    second = encoder.embed([Example("a film"), Example("bad film")])
    assert sorted(asked) == ["a film", "bad film", "good"]
    assert (first[0] == first[2]).all() and (first[1] == second[1]).all()


def test_a_long_text_is_cut_to_what_a_plain_model_reads(tiny_encoder):
    long, longer = Encoder(str(tiny_encoder)).embed([Example("film " * 500), Example("film " * 900)])
    np.testing.assert_allclose(long, longer, atol=1e-6)
