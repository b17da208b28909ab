"""Other programs share the Hugging Face cache, and leave only the files that they needed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

from flipmap import ModelError
from flipmap.models import hub

NAME, REVISION = "owner/model", "a" * 40
MODULES = [{"path": "", "type": "Transformer"}, {"path": "1_Pooling", "type": "Pooling"}]


@pytest.fixture
def repository(tiny_base, tmp_path, monkeypatch):
    """A model whose config and weights are cached, and the files that are then fetched."""
    remote, cache = (
        shutil.copytree(tiny_base, tmp_path / "remote"),
        tmp_path / "cache" / "models--owner--model",
    )
    (remote / "1_Pooling").mkdir()
    (remote / "1_Pooling" / "config.json").write_text("{}")
    (remote / "modules.json").write_text(json.dumps(MODULES))
    (remote / "consolidated.safetensors").write_text("the same weights, for another program")
    local, fetched = cache / "snapshots" / REVISION, []
    (cache / "refs").mkdir(parents=True)
    (cache / "refs" / "main").write_text(REVISION)

    def download(name, file, **options):
        if not (local / file).exists():
            (local / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(remote / file, local / file)
            fetched.append(file)
        return str(local / file)

    files = [SimpleNamespace(rfilename=f.relative_to(remote).as_posix()) for f in remote.rglob("*.*")]
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache.parent))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *_, **__: SimpleNamespace(siblings=files))
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda url: SimpleNamespace(size=1))
    return SimpleNamespace(
        local=local, listed=files, fetched=fetched, holds=lambda *files: [download(NAME, f) for f in files]
    )


def go_offline(monkeypatch):
    def refuse(*args, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "model_info", refuse)
    monkeypatch.setattr(hub, "_settled", set())


def test_weights_are_fetched_once_and_a_whole_copy_needs_no_network(repository, monkeypatch, caplog):
    assert hub.fetch(NAME) == repository.local
    assert [f for f in repository.fetched if Path(f).suffix == ".safetensors"] == ["model.safetensors"]
    go_offline(monkeypatch)
    assert hub.fetch(NAME, is_encoder=True) == repository.local
    assert "may lack" not in caplog.text


def test_a_file_that_the_model_lacks_is_asked_for_once(repository, monkeypatch, caplog):
    repository.listed[:] = [f for f in repository.listed if f.rfilename != "modules.json"]
    hub.fetch(NAME, is_encoder=True)
    go_offline(monkeypatch)
    assert hub.fetch(NAME, is_encoder=True) == repository.local
    assert "may lack" not in caplog.text


def withhold(monkeypatch, repository, withheld, status):
    """List a file, and fail for it as huggingface_hub does when a mirror answers with a bare status."""
    download = huggingface_hub.hf_hub_download

    def mirror(name, file, **options):
        if file != withheld:
            return download(name, file, **options)
        answer = OSError()
        answer.response = SimpleNamespace(status_code=status)
        raise LocalEntryNotFoundError("not found") from answer

    repository.listed.append(SimpleNamespace(rfilename=withheld))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", mirror)


def test_a_mirror_may_withhold_a_file_that_no_loader_reads(repository, monkeypatch):
    withhold(monkeypatch, repository, "data_config.json", 404)
    assert (hub.fetch(NAME) / "model.safetensors").is_file()


@pytest.mark.parametrize(
    ("file", "status", "message"),
    [
        ("added_tokens.json", 404, "lists added_tokens.json"),
        ("1_Pooling/config.json", 403, "lists 1_Pooling/config.json"),
        ("data_config.json", 503, "cannot be reached"),
    ],
)
def test_any_other_file_that_does_not_come_stops_the_download(repository, monkeypatch, file, status, message):
    withhold(monkeypatch, repository, file, status)
    with pytest.raises(ModelError, match=message):
        hub.fetch(NAME)
    assert "model.safetensors" not in repository.fetched


def test_a_missing_tokenizer_is_fetched(repository):
    repository.holds("config.json", "model.safetensors")
    assert (hub.fetch(NAME) / "tokenizer.json").is_file()


@pytest.mark.parametrize("more", [[], ["modules.json"]])
def test_an_encoders_pooling_is_fetched(repository, more):
    repository.holds("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", *more)
    assert (hub.fetch(NAME, is_encoder=True) / "1_Pooling" / "config.json").is_file()


def test_a_copy_that_cannot_be_completed_brings_a_warning(repository, monkeypatch, caplog):
    repository.holds("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
    go_offline(monkeypatch)
    assert hub.fetch(NAME, is_encoder=True) == repository.local
    assert "may lack some of its settings" in caplog.text


def test_a_cached_model_is_found_before_transformers_is_imported(repository):
    repository.holds("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
    settings = os.environ | {"HF_HUB_CACHE": str(repository.local.parents[2]), "HF_HUB_OFFLINE": "1"}
    code = f"from flipmap.models import hub; print(hub.identity({NAME!r}))"
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=settings, text=True).strip()
        == f"{NAME}@{REVISION}"
    )
