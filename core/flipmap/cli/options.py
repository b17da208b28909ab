"""A command's arguments, and what a verb makes of them."""

from __future__ import annotations

import argparse
import inspect
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeGuard, TypeVar, cast

from flipmap.catalog.policy_options import PolicyOptions
from flipmap.cli.usage import NEVER_GIVEN
from flipmap.data.options import DataOptions
from flipmap.errors import UsageError
from flipmap.models.keys import KEY_ORIGINS, Role

if TYPE_CHECKING:
    from flipmap.data.dataset import Dataset
    from flipmap.models.classifier import Classifier
    from flipmap.records import Progress
    from flipmap.workspace import Workspace

Result = TypeVar("Result")


class Args(argparse.Namespace):
    """A command's flags. Once it runs, `workspace` is the one that was opened."""

    progress: Progress

    def given(self, *flags: str) -> dict[str, Any]:
        """Those of these flags that have a value."""
        values = ((name, getattr(self, name, None)) for name in flags)
        return {name: value for name, value in values if value is not None and value is not NEVER_GIVEN}

    def call(self, verb: Callable[..., Result], *flags: str, **own: Any) -> Result:
        """The verb, given each flag that is named like one of its parameters, and the data and the model.

        `flags` go to its `**options`. `own` has the keywords that no flag gives as they are.
        """
        asked = self.given(*inspect.signature(verb).parameters, *flags)
        if "label_names" in self:
            asked |= data_options(self)
        if "policy" in self:
            asked |= self.given(*PolicyOptions.__annotations__)
            asked |= {"threshold": dict(chain(*self.threshold))} if "threshold" in asked else {}
        if "model_labels" in self:
            asked["model"] = read_model(self, self.workspace)
        return verb(**asked | own)


def data_options(args: Args) -> DataOptions:
    """The options that were given."""
    return cast(DataOptions, args.given(*DataOptions.__annotations__))


def read_data(args: Args, workspace: Workspace) -> Dataset:
    return workspace.dataset(args.data, progress=args.progress, **data_options(args))


def read_model(args: Args, workspace: Workspace) -> str | Classifier:
    """What to pass to a verb as its model."""
    model = with_prompting(args.model, args)
    labels = None if is_prompted(model) else args.model_labels  # A prompted model's name has them.
    class_name = None if "label_names" in args else args.class_name  # Data hands its class to the model.
    if model and (labels or class_name):
        return workspace.classifier(model, labels=labels or None, class_name=class_name)
    return model


def read_baseline(args: Args, workspace: Workspace) -> str | None:
    """What to pass to a verb as its baseline."""
    return with_prompting(args.baseline, args, Role.BASELINE)


def is_prompted(model: object) -> TypeGuard[str]:
    return str(model).startswith(("llm:", "zero-shot:"))


def with_prompting(model: str, args: Args, role: Role = Role.MODEL) -> str:
    """M with the server, the prompt and the labels of its flags. Its key is then for that server."""
    url, prompt = getattr(args, f"{role}_url"), getattr(args, f"{role}_prompt")
    if not (is_prompted(model) or url or prompt):
        return model
    if not is_prompted(model):
        raise UsageError(
            f"--{role}-url needs --{role} llm:NAME, and --{role}-prompt needs that or zero-shot:MODEL."
        )
    from flipmap.models.prompted import Prompted

    own = Prompted.parse(model)
    labels = getattr(args, "model_labels", None) or own.labels
    asked = replace(
        own, url=url or own.url, prompt=prompt.strip() if prompt else own.prompt, labels=labels, role=role
    )
    if asked.url:
        KEY_ORIGINS.bind(role, asked.url)
    return str(asked)
