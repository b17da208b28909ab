"""Loading a transformers classifier by id or folder, and refusing a checkpoint that is none."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from flipmap.errors import OPTION, ModelError
from flipmap.models import hub
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import Context
from flipmap.models.one_class import ClassChoice, needs_class, split_class

if TYPE_CHECKING:
    from flipmap.models.huggingface import HuggingFaceModel


class NoHead(ModelError):
    """A base model, which only training can use."""

    kind = "head"


def load(name: str, context: Context) -> Classifier:
    # Before torch is imported, so that a mistyped name is reported at once.
    identity = hub.identity(name)
    if context.choice and hub.is_multi_label(name):
        name = f"{name}{context.choice}"
    return cached(("classifier", name, identity), lambda: Classifier(load_huggingface(name), name))


def load_huggingface(name: str, labels: Sequence[str] | None = None) -> HuggingFaceModel:
    """A new copy of a checkpoint. With `labels`, a base model gets an untrained head for them."""
    import torch
    from transformers import AutoModelForSequenceClassification

    from flipmap.models import pretrained
    from flipmap.models.huggingface import HuggingFaceModel

    name, choice = split_class(name)
    identity = hub.identity(name)
    read = functools.partial(pretrained.load_pretrained, AutoModelForSequenceClassification, name)
    network, tokenizer, missing = read()
    if missing:
        if labels is None:
            raise NoHead(_no_head(name), option="model")
        # The new head starts the same every time. Other loads leave alone the generator that threads share.
        with pretrained.opening(name), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            numbers = {label: i for i, label in enumerate(labels)}
            network, tokenizer, _ = read(id2label=dict(enumerate(labels)), label2id=numbers)
    elif network.config.problem_type == "regression":
        raise ModelError(
            f"{name} is a regression model. Flipmap needs a classifier: wrap the decision that matters "
            f"in a function, and use {OPTION.model} python:module:function."
        )
    elif hub.is_multi_label(name):
        identity += f"#{_keep_one_output(name, network, choice)}"
    network.requires_grad_(False)
    with pretrained.opening(name):
        return HuggingFaceModel(network, tokenizer, identity, has_head=not missing)


def _no_head(name: str) -> str:
    if any((hub.fetch(name) / file).exists() for file in (hub.SETFIT_HEAD, "config_setfit.json")):
        return (
            f"{name} is a SetFit model. Its head is a pickle, which can run code: if you trust it, "
            f"name it setfit:{name}"
        )
    return (
        f"{name} has no trained classification head, so its answers would be random. "
        f"Choose a fine-tuned classifier, or train this one with: flipmap map DATA {OPTION.model} {name}"
    )


def _keep_one_output(name: str, network: Any, choice: ClassChoice | None) -> int:
    """Cut a multi-label head down to one logit. That is a binary classifier, to explain or train as any."""
    from torch import nn

    from flipmap.models.huggingface import label_names

    labels, config = label_names(network.config), network.config
    if choice is None:
        raise needs_class(name, labels)
    output = choice.position(labels, name, is_multi_label=True)
    body = set(network.base_model.modules())
    heads = [m for m in network.modules() if isinstance(m, nn.Linear) and m.out_features == len(labels)]
    last = next((layer for layer in reversed(heads) if layer not in body), None)
    if last is None:
        raise ModelError(f"The head of {name} cannot be cut down. Name its pipeline as python:module:name.")
    for part, values in list(last.named_parameters()):
        setattr(last, part, nn.Parameter(values.detach()[output : output + 1].clone()))
    last.out_features = network.num_labels = 1
    config.id2label, config.label2id = {0: choice.name}, {choice.name: 0}
    return output
