import os
from pathlib import Path

import pytest
import tiny_models
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(autouse=True)
def _own_settings(tmp_path, monkeypatch):
    """No test sees the developer's workspace, settings or keys."""
    for name in [name for name in os.environ if name.startswith(("FLIPMAP_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FLIPMAP_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.setattr("flipmap.models.hub._unavailable", {})


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public datasets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def tiny_sentiment(tmp_path_factory):
    labels = ["negative", "positive"]
    return tiny_models.make(tmp_path_factory.mktemp("sentiment"), labels=labels, train_on="sample-reviews")


@pytest.fixture(scope="session")
def tiny_nli(tmp_path_factory):
    labels = ["contradiction", "entailment", "neutral"]
    return tiny_models.make(tmp_path_factory.mktemp("nli"), labels=labels, train_on="sample-nli")


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory):
    return tiny_models.make(tmp_path_factory.mktemp("base"), head=None)


@pytest.fixture(scope="session")
def tiny_encoder(tiny_base):
    """sentence-transformers gives a plain base model mean pooling."""
    return tiny_base


@pytest.fixture(scope="session")
def tiny_filler(tmp_path_factory):
    return tiny_models.make(tmp_path_factory.mktemp("filler"), head="MaskedLM")


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    return tiny_models.make(tmp_path_factory.mktemp("gpt2"), "gpt2", head="CausalLM", n_positions=1024)


@pytest.fixture(scope="session")
def tiny_judge(tmp_path_factory):
    labels = ["entailment", "neutral", "contradiction"]
    return tiny_models.make(tmp_path_factory.mktemp("judge"), "bert", labels=labels, train_on="sample-nli")


@pytest.fixture
def tiny_defaults(
    _own_settings, monkeypatch, tiny_nli, tiny_sentiment, tiny_encoder, tiny_filler, tiny_gpt2, tiny_judge
):
    """Every default model but the LLM is a tiny one."""
    roles = {
        "NLI": tiny_nli,
        "SENTIMENT": tiny_sentiment,
        "ENCODER": tiny_encoder,
        "FILLER": tiny_filler,
        "PERPLEXITY": tiny_gpt2,
        "JUDGE": tiny_judge,
        "FLUENCY": tiny_gpt2,
    }
    for role, folder in roles.items():
        monkeypatch.setenv(f"FLIPMAP_{role}_MODEL", folder)
