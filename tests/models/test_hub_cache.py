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
from flipmap.errors import Unavailable
from flipmap.models import hub

NAME, REVISION = "owner/model", "a" * 40
MODULES = [{"path": "", "type": "Transformer"}, {"path": "1_Pooling", "type": "Pooling"}]


def not_found(status):
    """As huggingface_hub fails when a mirror answers with a bare status."""
    error = LocalEntryNotFoundError("not found")
    error.__cause__ = OSError()
    error.__cause__.response = SimpleNamespace(status_code=status)
    return error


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
        if file not in [each.rfilename for each in files]:  # As the library does on a 404.
            (note := cache / ".no_exist" / REVISION / file).parent.mkdir(parents=True, exist_ok=True)
            note.touch()
            raise not_found(404)
        if not (local / file).exists():
            (local / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(remote / file, local / file)
            fetched.append(file)
        return str(local / file)

    files = [SimpleNamespace(rfilename=f.relative_to(remote).as_posix()) for f in remote.rglob("*.*")]
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache.parent))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *_, **__: SimpleNamespace(siblings=files))
    return SimpleNamespace(
        local=local, listed=files, fetched=fetched, holds=lambda *files: [download(NAME, f) for f in files]
    )


def go_offline(monkeypatch):
    def refuse(*args, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "model_info", refuse)
    monkeypatch.setattr(hub, "_asked", set())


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
    """List a file, and fail for it."""
    download = huggingface_hub.hf_hub_download

    def mirror(name, file, **options):
        if file != withheld:
            return download(name, file, **options)
        raise not_found(status)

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


def test_the_network_is_tried_once_for_a_model_that_is_not_here(repository, monkeypatch):
    tries = []

    def refuse(*args, **options):
        tries.append(options["timeout"])
        raise TimeoutError

    monkeypatch.setattr(huggingface_hub, "model_info", refuse)
    for _ in range(3):
        with pytest.raises(Unavailable, match="owner/model is not on this machine"):
            hub.identity(NAME)
    assert len(tries) == 1 and tries[0] <= 10


def test_an_adapter_stands_on_the_revision_of_its_base_that_it_names(repository, tmp_path, monkeypatch):
    older = shutil.copytree(hub.fetch(NAME), repository.local.with_name("b" * 40))
    (repository.local.parents[1] / "refs" / "v1").write_text(older.name)
    go_offline(monkeypatch)
    (adapter := tmp_path / "adapter").mkdir()
    (adapter / hub.ADAPTER).write_text(json.dumps({"base_model_name_or_path": NAME, "revision": "v1"}))
    assert hub.fetch(hub.base_of(str(adapter))) == older
    assert hub.identity(str(adapter)).endswith(f" on {NAME}@{older.name}")


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        *[(file, True) for file in ("bpe.codes", "source.spm", "spiece.vocab", "merges", "cl100k.tiktoken")],
        *[(file, True) for file in ("1_Pooling/config.json", "1_Pooling/model.safetensors")],
        *[(file, False) for file in ("README.md", "optimizer.pt", "answers.csv", "checkpoint-5/config.json")],
    ],
)
def test_every_file_that_a_model_may_load_is_part_of_its_identity(tmp_path, file, counts):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "modules.json").write_text(json.dumps(MODULES))
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("one")
    before = hub.identity(str(tmp_path))
    (tmp_path / file).write_text("another")
    assert (hub.identity(str(tmp_path)) != before) == counts
