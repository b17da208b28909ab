"""What holds for LLMs in every command: the key's server, the caps, and a classifier's estimate."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flipmap.cli.options import (
    Args,
    is_prompted,
    read_baseline,
    read_data,
    read_model,
)
from flipmap.errors import UsageError
from flipmap.models.caps import Caps, describe_cost, spending
from flipmap.models.keys import KEY_ORIGINS, Role, check_url
from flipmap.records import Usage

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_CAVEATS = {
    "predict": "That is one for each row.",
    "run": "That is one for each case.",
    "grid": "That is one for each row. `generate --estimate` shows what each of its runs adds.",
    "explain": "That is one for each row and each word. --by shap takes many times more.",
    "audit": "That is one for each row, and the whole --budget of edited texts. It may need less.",
}


def run(args: Args, workspace: Workspace) -> int | None:
    """The command, with its caps on an LLM classifier too."""
    if url := getattr(args, "llm_url", None):
        KEY_ORIGINS.bind(Role.LLM, check_url(url))
    if getattr(args, "estimate", False) and "estimates_itself" not in args:
        print(_estimate(args, workspace))
        return 0
    caps = Caps(getattr(args, "max_requests", None), getattr(args, "max_tokens", None))
    if workspace.ray and not caps.unlimited:
        raise UsageError("Ray workers cannot share a cap. Leave out --ray, or the caps.")
    with spending(caps):
        code: int | None = args.handler(args, workspace)
    return code


def _estimate(args: Args, workspace: Workspace) -> str:
    """For a command whose only LLMs are the classifiers."""
    from flipmap.language import words
    from flipmap.models.prompted import classifier_cost

    baseline = read_baseline(args, workspace) if "baseline_url" in args else None
    models = list(
        filter(is_prompted, [read_model(args, workspace), baseline, getattr(args, "against", None)])
    )
    if not models:
        raise UsageError("In this command, --estimate counts the requests of a model llm:NAME alone.")
    dataset = read_data(args, workspace)
    examples = dataset.examples()
    times = 1.0
    if args.command == "explain":
        times += sum(len(words(example.joined)) for example in examples) / len(examples)
    elif args.command == "audit":
        from flipmap.audit.checks.custom import Custom
        from flipmap.audit.running import budget_for_each, chosen_checks

        chosen = list(chosen_checks(args.checks, Custom.of(workspace.tests(dataset))).values())
        editing = sum(check.edits for check in chosen)
        times += editing * budget_for_each(chosen, args.budget) / len(examples)
    caveat = _CAVEATS.get(
        args.command, "That is one for each row. Every edited text that is tried takes one more."
    )
    costs = [classifier_cost(workspace.classifier(m, dataset, strict=False), examples, times) for m in models]
    return describe_cost(sum(costs, Usage()), caveat + " Both models are counted." * (len(models) > 1))
