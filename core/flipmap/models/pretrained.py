"""Opening a Hugging Face checkpoint, with advice for each way that it fails."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoTokenizer

from flipmap.errors import OPTION, FlipmapError, ModelError
from flipmap.models import hub
from flipmap.models.adapters import load_merged
from flipmap.models.device import device
from flipmap.models.lock import FairLock
from flipmap.models.memory import is_out_of_memory

TORCH_STATE = FairLock()
"""Held while loading, which patches torch, and for each training step, which seeds its global generator."""
_CAUSES = {
    "trust_remote_code": "it needs code from its own repository, which Flipmap never runs. Load it "
    f"yourself and name the function with {OPTION.model} python:module:function.",
    # Torch's own advice is to switch its guard off.
    "Weights only load failed": "its pytorch_model.bin holds more than weights, and opening it could run "
    "code. Use a copy saved as safetensors.",
}


@contextmanager
def opening(name: str) -> Iterator[Path]:
    """The model's folder. Whatever goes wrong while opening it inside the block becomes advice."""
    folder = hub.fetch(name)
    # We check the load report ourselves and say what matters.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with TORCH_STATE:
            yield folder
    except FlipmapError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise ModelError(
                f"There is too little memory to load {name}. Close other programs, choose a smaller model, "
                "or set FLIPMAP_DEVICE=cpu if the GPU is full."
            ) from error
        causes = (cause for sign, cause in _CAUSES.items() if sign in str(error))
        cause = next(causes, str(error).strip().partition("\n")[0][:300] or type(error).__name__)
        raise ModelError(f"{name} cannot be opened: {cause}") from error


def load_pretrained(auto_class: Any, name: str, **options: Any) -> tuple[Any, Any, set[str]]:
    """A network ready for inference on the device, its tokenizer, and the weights that the files lacked."""
    with opening(name) as folder:
        options = {"dtype": torch.float32, "trust_remote_code": False, "output_loading_info": True} | options
        if (folder / hub.ADAPTER).is_file():
            network, missing = load_merged(auto_class, name, folder, **options)
        else:
            network, report = auto_class.from_pretrained(folder, **options)
            missing = {*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])}
        if not (folder / "tokenizer_config.json").is_file() and (base := hub.base_of(name)):
            folder = hub.fetch(base)
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        # Without its files, a tokenizer loads with special tokens alone and no error.
        if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
            raise ModelError(f"{name} has no tokenizer files. Add them with tokenizer.save_pretrained().")
        return network.to(device()).eval(), tokenizer, missing


def token_ids(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    """Without special tokens, even where a text spells one."""
    if not texts:
        return []
    return list(
        tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False).input_ids
    )


def max_tokens(network: Any, tokenizer: Any) -> int:
    """The longest input that the network reads. Many tokenizers do not know it."""
    positions = getattr(network.config, "max_position_embeddings", None) or 0
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    if getattr(table, "padding_idx", None) is not None:
        positions -= table.padding_idx + 1  # type: ignore[union-attr]  # RoBERTa counts from its pad token.
    known = [n for n in (positions, tokenizer.model_max_length) if 0 < n < 1_000_000]
    return int(min(known, default=512))
