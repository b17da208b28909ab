"""Training state in one safetensors file, written whole or not at all. Nothing here is pickled."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from flipmap.errors import StoreError


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A scratch path for a file or a folder, which becomes `path` once it is complete."""
    scratch = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except (OSError, SafetensorError) as error:
        raise StoreError(
            f"Cannot write {path}: {error}. Make room there, and repeat the command to continue."
        ) from error
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        elif scratch.exists():
            scratch.unlink()


def save_snapshot(path: Path, optimizer: torch.optim.Optimizer, note: str) -> None:
    """The optimizer's parameters and moments, with the caller's note of how far it got."""
    tensors = {f"{i}.value": parameter.detach() for i, parameter in enumerate(_parameters(optimizer))}
    for i, state in optimizer.state_dict()["state"].items():
        tensors |= {f"{i}.{name}": value for name, value in state.items()}
    with whole(path) as scratch:
        save_file({name: t.contiguous() for name, t in tensors.items()}, scratch, {"note": note})


def snapshot_note(path: Path) -> str | None:
    """None where there is no snapshot."""
    if not path.exists():
        return None
    with safe_open(path, "pt") as file:
        return str(file.metadata()["note"])


def restore_snapshot(path: Path, optimizer: torch.optim.Optimizer) -> None:
    parameters = _parameters(optimizer)
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, tensor in load_file(path).items():
        index, name = key.split(".")
        if name == "value":
            parameters[int(index)].data.copy_(tensor)
        else:
            state.setdefault(int(index), {})[name] = tensor.clone()
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def _parameters(optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]
