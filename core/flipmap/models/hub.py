"""Finding and downloading Hugging Face checkpoints, with advice for each way that it fails."""

import errno
import functools
import hashlib
import io
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors as hub_errors
from tqdm.auto import tqdm

from flipmap.errors import FlipmapError, ModelError
from flipmap.records import Progress

_SETTINGS = (".json", ".txt", ".model", ".jinja")
_OTHER_RUNTIMES = ("onnx/", "openvino/", "coreml/", "runs/", "checkpoint-")
_watcher: ContextVar[Progress | None] = ContextVar("download_watcher", default=None)


@contextmanager
def downloads_shown(progress: Progress) -> Iterator[None]:
    """Report this thread's model downloads to `progress`, in MB, in place of a bar on standard error."""
    token = _watcher.set(progress)
    try:
        yield
    finally:
        _watcher.reset(token)


def fetch(name: str) -> Path:
    """The folder of a model, downloaded on first use. A model on disk needs no network."""
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        if not (folder / "config.json").is_file() and not (folder / "modules.json").is_file():
            raise ModelError(f"{name} has no config.json. Name a folder written by save_pretrained().")
        return folder
    try:
        config = hub.try_to_load_from_cache(name, "config.json")
        hub.utils.validate_repo_id(name)
        if isinstance(config, str) and _has_weights(Path(config).parent):
            return Path(config).parent
        return _download(name)
    except FlipmapError:
        raise
    except Exception as error:
        raise ModelError(_advice(name, error)) from error


def identity(name: str) -> str:
    """A hub model's revision, or the hash of a folder's weights and settings."""
    folder = fetch(name)
    if not Path(name).expanduser().is_dir():
        return f"{name}@{folder.name}"
    files = sorted(f for f in folder.iterdir() if f.name.endswith((*_SETTINGS, ".safetensors", ".bin")))
    return _hash(tuple((f, f.stat().st_size, f.stat().st_mtime_ns) for f in files))


def _has_weights(folder: Path) -> bool:
    for index in folder.glob("*.index.json"):
        if all((folder / shard).is_file() for shard in json.loads(index.read_text())["weight_map"].values()):
            return True
    return (folder / "model.safetensors").is_file() or (folder / "pytorch_model.bin").is_file()


def _download(name: str) -> Path:
    listed = [f.rfilename for f in hub.model_info(name, timeout=30).siblings]
    files = [f for f in listed if not f.startswith(_OTHER_RUNTIMES)]
    weights = [f for f in files if f.endswith(".safetensors")]
    weights = weights or [f for f in files if Path(f).match("pytorch_model*.bin")]
    if not weights or "config.json" not in files:
        raise ModelError(f"{name} holds no PyTorch model for transformers. Choose another model.")
    megabytes = sum(hub.get_hf_file_metadata(hub.hf_hub_url(name, f)).size or 0 for f in weights) // 10**6
    logging.getLogger("flipmap").warning("Downloading %s (%s MB), once.", name, f"{megabytes:,}")
    # Weights come last, so that their presence shows that the download was finished.
    for file in [f for f in files if f.endswith(_SETTINGS)]:
        hub.hf_hub_download(name, file, tqdm_class=_bar(lambda done, total: None))
    watcher = _watcher.get()
    bar = watcher and _bar(functools.partial(watcher, f"Downloading {name} (MB)"))
    for file in weights:
        hub.hf_hub_download(name, file, tqdm_class=bar or tqdm)
    return Path(hub.try_to_load_from_cache(name, "config.json")).parent


def _bar(report: Callable[[int, int], None]) -> type:
    """A tqdm class that draws nothing and reports megabytes."""

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **options: Any) -> None:
            report(int(self.n) // 10**6, int(self.total or 0) // 10**6)

    return Bar


def _advice(name: str, error: Exception) -> str:
    if isinstance(error, hub_errors.HFValidationError):
        return f'"{name}" is neither a folder nor a model id such as "owner/name". Check the path.'
    if isinstance(error, hub_errors.GatedRepoError):
        return f"{name} is gated. Accept its terms on huggingface.co, then set HF_TOKEN to your token."
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, hub_errors.RepositoryNotFoundError) or status in (401, 403, 404):
        return (
            f'There is no folder "{name}", and huggingface.co has no such model for you. '
            "Check the spelling; for a private model, set HF_TOKEN."
        )
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return f"The disk filled up while downloading {name}. Free some space, or move HF_HOME."
    if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS):
        return (
            f"{name} cannot be saved: the model folder is read-only. Set HF_HOME to one that you can write."
        )
    return (
        f"{name} is not on this machine, and huggingface.co cannot be reached ({type(error).__name__}). "
        "Check the network and HF_HUB_OFFLINE, or name a folder that holds the model."
    )


@functools.lru_cache(64)
def _hash(files: tuple[tuple[Path, int, int], ...]) -> str:
    """Sizes and times are part of the argument so that a changed file is hashed again."""
    digest = hashlib.sha256()
    for path, _, _ in files:
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()[:32]}"
