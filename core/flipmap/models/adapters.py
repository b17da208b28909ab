"""A LoRA adapter, merged into its base, so that everything else sees an ordinary network."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from transformers import AutoConfig

from flipmap.errors import ModelError
from flipmap.models import hub

_HEADS = ("classifier", "score", "classification_head")


def load_merged(auto_class: Any, name: str, folder: Path, **options: Any) -> tuple[Any, set[str]]:
    """The network, and the weights that neither the base nor the adapter holds."""
    hub.require_extra("peft", f"The adapter {name}")
    from peft import PeftConfig, PeftModel, load_peft_weights

    settings, base = PeftConfig.from_pretrained(str(folder)), hub.fetch(hub.base_of(name) or name)
    if settings.is_prompt_learning:
        raise ModelError(
            f"{name} adds a learnt prompt, which cannot be merged into its base as LoRA can. "
            "Load it yourself and name the function as python:module:function."
        )
    saved = load_peft_weights(str(folder), device="cpu")
    head = [w for key, w in saved.items() if set(key.split(".")) & set(_HEADS) and "lora_" not in key]
    config = AutoConfig.from_pretrained(folder if (folder / "config.json").is_file() else base)
    if not head:  # The base's own head serves.
        settings.task_type = None
    elif (outputs := min(len(weight) for weight in head)) != config.num_labels:
        config.num_labels = outputs
    config.update({key: options.pop(key) for key in ("id2label", "label2id") if key in options})
    with tempfile.TemporaryDirectory() as bare:
        network, report = auto_class.from_pretrained(
            _without_adapter(base, Path(bare)), config=config, ignore_mismatched_sizes=True, **options
        )
        merged = PeftModel.from_pretrained(network, folder, config=settings).merge_and_unload()
    lacking = {*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])}
    return merged, lacking - {key.removeprefix("base_model.model.") for key in saved}


def _without_adapter(base: Path, empty: Path) -> Path:
    """Transformers would put an adapter that lies beside the weights into the network, unmerged."""
    if not (base / hub.ADAPTER).is_file():
        return base
    for file in base.iterdir():
        if file.is_file() and not file.name.startswith("adapter_"):
            try:
                (empty / file.name).symlink_to(file.resolve())
            except OSError:  # Windows keeps links for administrators.
                shutil.copy(file, empty)
    return empty
