"""Finding and downloading Hugging Face checkpoints, with advice for each way that it fails."""

import errno
import fnmatch
import functools
import hashlib
import importlib.util
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors as hub_errors
from huggingface_hub.utils import validate_repo_id
from tqdm.auto import tqdm

from flipmap.errors import FlipmapError, ModelError, Unavailable, logger
from flipmap.models.fingerprint import file_digest
from flipmap.records import Progress

_SETTINGS = (".json", ".txt", ".model", ".jinja", ".codes", ".spm", ".bpe", ".tiktoken", ".tokenizer")
_OTHER_RUNTIMES = ("onnx/", "openvino/", "coreml/", "runs/", "checkpoint-", "consolidated", "original/")
_NEVER_LOADED = re.compile(
    r"^(\.|license|notice)|\.(md|log|out|csv|tsv|jsonl|parquet|xlsx|html|xml|png|jpg|pdf|py|ipynb|part|lock"
    r"|pt|pth|ckpt|h5|msgpack|ot|onnx|gguf|tflite|zip|gz)$",
    re.IGNORECASE,
)
"""Notes, results, a trainer's state and weights for other runtimes. Any other file may be a tokenizer's."""
# Without one of these, a model may load and answer differently.
_LOADED = ("config", "adapter", "modules", "tokenizer", "sentence", "generation", "chat", "added", "special")
_ANSWER_SECONDS = 8
_PICKLES = (".joblib", ".pkl", ".pickle", ".skops")
_CONFIG, _MODULES = "config.json", "modules.json"
ADAPTER = "adapter_config.json"
_VOCABULARIES = ("tokenizer.json", "vocab*", "*.model", ADAPTER)  # An adapter may use its base's.
MLFLOW = "MLmodel"
SPACY = "config.cfg"
SETFIT_HEAD = "model_head.pkl"
_asked: set[Path] = set()
"""Folders about which this process has asked the hub already."""
_unavailable: dict[str, str] = {}
"""Why each model could not be downloaded, so that no command waits for the network twice."""
_watcher: ContextVar[Progress | None] = ContextVar("download_watcher", default=None)


@contextmanager
def downloads_shown(progress: Progress) -> Iterator[None]:
    """Report this thread's model downloads to `progress`, in MB, in place of a bar on standard error."""
    _unavailable.clear()  # A new job of the app tries again.
    token = _watcher.set(progress)
    try:
        yield
    finally:
        _watcher.reset(token)


def fetch(name: str, *, is_encoder: bool = False) -> Path:
    """The folder of a model, downloaded on first use. A model that is whole on disk needs no network.

    A hub id may end in `@REVISION`.
    """
    folder = Path(name).expanduser()
    if name and _holds(folder, _CONFIG, _MODULES, ADAPTER):
        return folder
    if (is_spacy := _holds(folder, SPACY)) or folder.suffix in _PICKLES or _holds(folder, MLFLOW):
        raise ModelError(
            f"{name} looks like a model of another library. Opening one can run code: if you trust it, "
            f"name it {'spacy' if is_spacy else 'sklearn'}:{name}",
            option="model",
        )
    if name and folder.exists():
        raise ModelError(f"{name} has no config.json. Name a folder written by save_pretrained().")
    repository, _, revision = name.partition("@")
    try:
        validate_repo_id(repository)
    except ValueError:
        raise ModelError(
            f'"{name}" is neither a folder nor a model id such as "owner/name". Check the path.'
        ) from None
    cached = (
        hub.try_to_load_from_cache(repository, f, revision=revision or None) for f in (_CONFIG, ADAPTER)
    )
    here = next((Path(file).parent for file in cached if isinstance(file, str)), None)
    usable = here if here and _has_weights(here) and _holds(here, *_VOCABULARIES) else None
    if usable and (usable in _asked or _has_settings(repository, usable, is_encoder)):
        return usable
    if name in _unavailable:
        raise Unavailable(_unavailable[name])
    try:
        # A model that is partly there stays at its revision.
        here = _download(repository, here.name if here else revision or None)
    except FlipmapError:
        raise
    except Exception as error:
        if not usable:
            raise Unavailable(_unavailable.setdefault(name, _advice(name, error))) from error
        here = usable
        logger.warning(
            f"The copy of {name} on this machine may lack some of its settings, and so answer differently. "
            "Repeat this once with huggingface.co in reach."
        )
    _asked.add(here)
    return here


def optional_file(repository: str, file: str) -> Path | None:
    """A file that only saves time, downloaded on first use. None where it cannot be had."""
    if isinstance(known := hub.try_to_load_from_cache(repository, file), str):
        return Path(known)
    with suppress(Exception):
        hub.model_info(repository, timeout=_ANSWER_SECONDS)  # A download would keep trying.
        return Path(hub.hf_hub_download(repository, file, tqdm_class=_download_bar(repository)))
    return None


def identity(name: str) -> str:
    """A hub model's revision, or the hash of a folder's files. An adapter adds its base's."""
    folder, base = fetch(name), base_of(name)
    on_base = f" on {identity(base)}" if base else ""
    if not Path(name).expanduser().is_dir():
        return f"{name.partition('@')[0]}@{folder.name}{on_base}"
    digest = hashlib.sha256()
    parts = [file for module in _modules(folder) for file in (folder / module).rglob("*")]
    for file in sorted([*folder.iterdir(), *parts]):
        if file.is_file() and (file.name.endswith(_SETTINGS) or not _NEVER_LOADED.search(file.name)):
            digest.update(file.relative_to(folder).as_posix().encode() + bytes.fromhex(file_digest(file)))
    return f"sha256:{digest.hexdigest()[:32]}{on_base}"


def base_of(name: str) -> str | None:
    """The model that an adapter was trained on, unless its weights lie beside the adapter."""
    folder = fetch(name)
    if not _holds(folder, ADAPTER) or _has_weights(folder, adapters=False):
        return None
    settings = _settings(folder / ADAPTER)
    base, revision = str(settings.get("base_model_name_or_path")), settings.get("revision")
    # A relative path was written from some working folder, most likely one above the adapter.
    places = (str(up / base) for up in (Path.cwd(), *folder.resolve().parents) if _holds(up / base, _CONFIG))
    base = next(places, f"{base}@{revision}" if revision else base)
    try:
        if _holds(fetch(base), ADAPTER):
            raise ModelError("It is an adapter too: merge it first.")
    except ModelError as error:
        raise ModelError(
            f'{name} is an adapter, and its {ADAPTER} names the base "{base}". {error.template}'
        ) from error
    return base


def is_multi_label(name: str) -> bool:
    """One logit trained with a sigmoid loss is stored as multi-label too, but is a binary classifier."""
    if not (file := fetch(name) / _CONFIG).is_file():
        return bool((base := base_of(name)) and is_multi_label(base))
    config = _settings(file)
    return (
        config.get("problem_type") == "multi_label_classification" and len(config.get("id2label", "01")) > 1
    )


def require_extra(package: str, who: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise ModelError(f'{who} needs the extra "{package}". Install it with: pip install {package}')


def _holds(folder: Path, *patterns: str) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _settings(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{file} cannot be read: {error}") from error


def _modules(folder: Path) -> list[str]:
    """The subfolders from which sentence-transformers loads settings or weights."""
    modules = _settings(folder / _MODULES) if _holds(folder, _MODULES) else []
    return [module["path"] for module in modules if module["path"] and "Normalize" not in module["type"]]


def _has_settings(name: str, folder: Path, is_encoder: bool) -> bool:
    """Other programs share the cache, and fetch only the files that they need."""
    needed, is_setfit = ["tokenizer_config.json"], _holds(folder, "config_setfit.json")
    if is_encoder or is_setfit:
        needed += [_MODULES, *[SETFIT_HEAD] * is_setfit, *(f"{m}/config.json" for m in _modules(folder))]
    # The cache also notes which files a model is known not to have.
    return all(hub.try_to_load_from_cache(name, file, revision=folder.name) for file in needed)


def _has_weights(folder: Path, adapters: bool = True) -> bool:
    shards = (_settings(index)["weight_map"].values() for index in folder.glob("*.index.json"))
    is_whole = any(all(_holds(folder, shard) for shard in set(each)) for each in shards)
    return is_whole or _holds(
        folder, "model.safetensors", "pytorch_model.bin", *["adapter_model.*"] * adapters
    )


def _download(name: str, revision: str | None) -> Path:
    """What the cache lacks. File by file, since `snapshot_download` fails on one that a mirror withholds."""
    listed = hub.model_info(name, revision=revision, timeout=_ANSWER_SECONDS).siblings
    files = [file.rfilename for file in listed if not file.rfilename.startswith(_OTHER_RUNTIMES)]
    weights = fnmatch.filter(files, "*.safetensors") or fnmatch.filter(files, "*_model*.bin")
    if not weights or {_CONFIG, ADAPTER}.isdisjoint(files):
        raise ModelError(f"{name} holds no PyTorch model for transformers. Choose another model.")
    download = functools.partial(hub.hf_hub_download, name, revision=revision)
    # Asked for a file that the model does not have, the library notes that, which spares asking again.
    small = {"tokenizer_config.json", _MODULES, *(f for f in files if f.endswith((*_SETTINGS, SETFIT_HEAD)))}
    folder = Path()
    for file in sorted(small):
        try:
            folder = Path(download(file, tqdm_class=_bar(lambda done, total: None))).parents[file.count("/")]
        except hub_errors.EntryNotFoundError as error:
            # A mirror may list a file, such as the training data's statistics, that it does not hold.
            if not _is_refused(error):
                raise
            if file in files and Path(file).name.startswith(_LOADED):
                raise ModelError(
                    f"The hub lists {file} for {name}, but does not serve it. Name a folder that holds the "
                    "whole model."
                ) from error
    if not _has_weights(folder):  # Weights come last, and so show that the download was finished.
        bar = _download_bar(name)
        for file in weights:
            download(file, tqdm_class=bar)
    return folder


def _download_bar(name: str) -> Any:
    if watcher := _watcher.get():
        return _bar(functools.partial(watcher, f"Downloading {name} (MB)"))
    logger.warning(f"Downloading {name}, once.")
    return tqdm


def _bar(report: Callable[[int, int], None]) -> type:
    """A tqdm class that draws nothing and reports megabytes."""

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **options: Any) -> None:
            report(int(self.n) // 10**6, int(self.total or 0) // 10**6)

    return Bar


def _is_refused(error: Any) -> bool:
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    return getattr(response, "status_code", None) in (401, 403, 404)


def _advice(name: str, error: Exception) -> str:
    if isinstance(error, hub_errors.GatedRepoError):
        return f"{name} is gated. Accept its terms on huggingface.co, then set HF_TOKEN to your token."
    if _is_refused(error):
        return (
            f'There is no folder "{name}", and huggingface.co has no such model for you. '
            "Check the spelling; for a private model, set HF_TOKEN."
        )
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EACCES, errno.EROFS):
        return f"{name} cannot be saved ({error}). Set HF_HOME to a folder that has room and can be written."
    return (
        f"{name} is not on this machine, and huggingface.co cannot be reached ({type(error).__name__}). "
        "Check the network and HF_HUB_OFFLINE, or name a folder that holds the model."
    )
