"""The flags of a classifier that is a prompted LLM, and its estimate and caps in every command."""

from __future__ import annotations

import argparse
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from flipmap.errors import UsageError
from flipmap.models.caps import Caps, describe_cost, spending

if TYPE_CHECKING:
    from flipmap.records import Progress
    from flipmap.workspace import Workspace


def add_prompting(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model-url", metavar="URL", help="the OpenAI-compatible server of --model llm:NAME")
    parser.add_argument(
        "--model-prompt",
        type=_file_text,
        metavar="FILE",
        help="the prompt of llm:NAME, with {text}; or the hypothesis of zero-shot:MODEL, with {label}",
    )


def add_caps(parser: argparse.ArgumentParser, estimate: bool, own: bool = True) -> None:
    """Those of the flags that the command lacks. `own` says that the command works out its own estimate."""
    from flipmap.cli.options import positive

    parser.set_defaults(command=parser.prog.split()[-1])
    if estimate and own:
        parser.set_defaults(estimates_itself=True)
    with suppress(argparse.ArgumentError):
        parser.add_argument(
            "--max-requests", type=positive, metavar="N", help="stop before more LLM requests"
        )
        parser.add_argument(
            "--max-tokens", type=positive, metavar="N", help="stop before more LLM tokens in all"
        )
    with suppress(argparse.ArgumentError):
        if estimate:
            parser.add_argument(
                "--estimate", action="store_true", help="only show the LLM requests and tokens"
            )


def is_prompted(model: str | None) -> bool:
    return model is not None and model.startswith(("llm:", "zero-shot:"))


def with_prompting(model: str, args: argparse.Namespace) -> str:
    """M with the server, the prompt and the labels that the flags give it."""
    if not (is_prompted(model) or args.model_url or args.model_prompt):
        return model
    if not model:
        raise UsageError("--model-url and --model-prompt need --model llm:NAME.")
    from flipmap.models.prompted import Prompted

    own = Prompted.parse(model) if is_prompted(model) else None
    if own is None:  # Refused, with the reason.
        return str(Prompted(model, args.model_url))
    labels = getattr(args, "model_labels", None) or own.labels
    return str(Prompted(own.model, args.model_url or own.url, args.model_prompt or own.prompt, labels))


def run(args: argparse.Namespace, workspace: Workspace, progress: Progress) -> int | None:
    """The command, with its caps on an LLM classifier too."""
    if getattr(args, "estimate", False) and not getattr(args, "estimates_itself", False):
        print(_estimate(args, workspace, progress))
        return 0
    caps = Caps(getattr(args, "max_requests", None), getattr(args, "max_tokens", None))
    if workspace.ray and not caps.unlimited:
        raise UsageError("Ray workers cannot share a cap. Leave out --ray, or the caps.")
    with spending(caps):
        code: int | None = args.run(args, workspace, progress)
    return code


def _estimate(args: argparse.Namespace, workspace: Workspace, progress: Progress) -> str:
    """For a command whose only LLM is the classifier."""
    from flipmap.cli.options import read_data, read_model
    from flipmap.language import words
    from flipmap.models.prompted import classifier_cost

    if not is_prompted(args.model):
        raise UsageError("In this command, --estimate counts the requests of --model llm:NAME alone.")
    is_suite = args.command == "run"  # It has no flags for reading.
    dataset = workspace.dataset(args.data) if is_suite else read_data(args, workspace, progress)
    classifier = workspace.classifier(read_model(args, workspace), dataset, strict=False)
    examples = dataset.examples()
    times, caveat = 1.0, "That is one for each row. Every edited text that is tried takes one more."
    if args.command == "predict":
        caveat = "Rows that are already classified cost nothing."
    elif is_suite:
        caveat = "That is one for each case."
    elif args.command == "grid":
        caveat = "That is one for each row. `generate --estimate` shows what each of its runs adds."
    elif args.command == "explain":
        times += sum(len(words(example.joined)) for example in examples) / len(examples)
        caveat = "That is one for each row and each word. --by shap takes many times more."
    elif args.command == "audit":
        from flipmap.audit.checks import CHECKS
        from flipmap.audit.running import budget_for_each, chosen_checks

        chosen = list(chosen_checks(args.checks, workspace.tests(dataset)))
        editing = sum(name not in CHECKS or CHECKS[name].edits for name in chosen)
        times += editing * budget_for_each(chosen, args.budget) / len(examples)
        caveat = "That is one for each row, and the whole --budget of edited texts. It may need less."
    return describe_cost(classifier_cost(classifier, examples, times), caveat)


def _file_text(path: str) -> str:
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise argparse.ArgumentTypeError(f"{path} is not a readable text file ({error})") from None
    if not text.strip():
        raise argparse.ArgumentTypeError(f"{path} is empty")
    return text.strip()
