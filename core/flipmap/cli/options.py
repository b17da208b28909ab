"""The arguments that commands share."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, TypeGuard, cast, get_args

from flipmap.data.options import DataOptions
from flipmap.errors import UsageError, flag
from flipmap.models.keys import KEY_ORIGINS, Role

if TYPE_CHECKING:
    from flipmap.data.dataset import Dataset
    from flipmap.models.classifier import Classifier
    from flipmap.records import Progress
    from flipmap.workspace import Workspace

Args = argparse.Namespace
Commands: TypeAlias = "argparse._SubParsersAction[Parser]"
Handler: TypeAlias = "Callable[[Args, Workspace, Progress], int | None]"


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        # Otherwise `--label-names -1=negative` would be taken for two flags.
        self._negative_number_matcher = re.compile(r"-[\d.,=]")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def command(commands: Commands, name: str, summary: str, run: Handler) -> Parser:
    """A command. `run` may return an exit code."""
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run, command=name)
    add_workspace(parser)
    return parser


def add_workspace(parser: Parser) -> None:
    parser.add_argument(
        "--workspace",
        metavar="FOLDER",
        default=argparse.SUPPRESS,  # It may stand before or after the command.
        help="where results are kept (default: FLIPMAP_WORKSPACE, else your user data folder)",
    )


def add_data(parser: Parser) -> None:
    """DATA, and the flags that say how to read it."""
    parser.add_argument("data", metavar="DATA", help="a file, a known dataset, or a name given with `add`")
    add_reading(parser)


def add_reading(parser: Parser, without: Sequence[str] = ()) -> None:
    parser.set_defaults(reads_data=True)
    group = parser.add_argument_group("reading the data")
    for name in DataOptions.__annotations__:
        if name not in without:
            _add_option(group, name)


def _add_option(group: argparse._ActionsContainer, name: str) -> None:
    kind, placeholder, summary = get_args(DataOptions.__annotations__[name])
    parsing = _PARSING[get_args(kind)[0]] | ({"metavar": placeholder} if placeholder else {})
    with suppress(argparse.ArgumentError):  # --class belongs to both the data and the model.
        group.add_argument(flag(name), dest=name, help=summary, **parsing)


def add_model(parser: Parser, *, required: bool = True) -> None:
    parser.add_argument(
        "--model",
        metavar="M",
        required=required,
        help="a Hugging Face id or folder, or linear:DATA, linear-reversed:DATA, sklearn:FILE[,FILE], "
        "spacy:FOLDER, setfit:MODEL, python:module:name, llm:NAME or zero-shot:MODEL",
    )
    parser.add_argument(
        "--model-labels", type=names, metavar="A,B,C", help="names for the model's outputs, in its order"
    )
    _add_option(parser, "class_name")
    add_prompting(parser)
    _add_caps(parser, estimate=True)


def add_baseline(parser: Parser) -> None:
    parser.add_argument("--baseline", metavar="M0", help="an earlier model to compare with")
    add_prompting(parser, Role.BASELINE)


def add_prompting(parser: Parser, role: Role = Role.MODEL) -> None:
    parser.add_argument(
        f"--{role}-url",
        metavar="URL",
        help=f"the OpenAI-compatible server of --{role} llm:NAME (key: {role.variable})",
    )
    parser.add_argument(
        f"--{role}-prompt",
        type=_file_text,
        metavar="FILE",
        help="the prompt of llm:NAME, with {text}; or the hypothesis of zero-shot:MODEL, with {label}",
    )


def add_caps(parser: Parser, estimate: bool) -> None:
    """For a command that uses an LLM itself. With `estimate`, it also works out its own estimate."""
    _add_caps(parser, estimate)
    if estimate:
        parser.set_defaults(estimates_itself=True)


def _add_caps(parser: Parser, estimate: bool) -> None:
    """Those of the flags that the command lacks."""
    with suppress(argparse.ArgumentError):
        for unit in ("requests", "tokens"):
            parser.add_argument(
                f"--max-{unit}", type=positive, metavar="N", help=f"stop before more LLM {unit}"
            )
    if estimate:
        with suppress(argparse.ArgumentError):
            parser.add_argument(
                "--estimate", action="store_true", help="only show the LLM requests and tokens"
            )


def caps(args: Args) -> dict[str, Any]:
    return {"max_requests": args.max_requests, "max_tokens": args.max_tokens}


def add_cluster(parser: Parser) -> None:
    parser.add_argument("--ray", metavar="ADDRESS", help="spread the work over a Ray cluster, or `local`")
    parser.add_argument("--workers", type=positive, metavar="N", help="Ray workers (default: one per GPU)")


def add_out(parser: Parser) -> None:
    parser.add_argument("--out", type=table_path, metavar="FILE", help="write .csv, .jsonl or .parquet")


def data_options(args: Args) -> DataOptions:
    """The options that were given."""
    given = {name: getattr(args, name, None) for name in DataOptions.__annotations__}
    return cast(DataOptions, {name: value for name, value in given.items() if value is not None})


def read_data(args: Args, workspace: Workspace, progress: Progress) -> Dataset:
    return workspace.dataset(args.data, progress=progress, **data_options(args))


def read_model(args: Args, workspace: Workspace) -> str | Classifier:
    """What to pass to a verb as its model."""
    model = with_prompting(args.model, args)
    labels = None if is_prompted(model) else args.model_labels  # A prompted model's name has them.
    class_name = None if "reads_data" in args else args.class_name  # Data hands its class to the model.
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
    asked = replace(own, url=url or own.url, prompt=prompt or own.prompt, labels=labels, role=role)
    if asked.url:
        KEY_ORIGINS.bind(role, asked.url)
    return str(asked)


def _file_text(path: str) -> str:
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        raise argparse.ArgumentTypeError(f"{path} is not a readable text file ({error})") from None
    if not text:
        raise argparse.ArgumentTypeError(f"{path} is empty")
    return text


def names(value: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in value.split(",")) if value else ()


def positive(value: str) -> int:
    if not value.isdecimal() or int(value) < 1:
        raise argparse.ArgumentTypeError(f"{value!r} is not a whole number of at least 1")
    return int(value)


def table_path(value: str) -> Path:
    """Checked before the work, so that a slip does not show only at its end."""
    path = Path(value).expanduser()
    if path.suffix.lower() not in (".csv", ".jsonl", ".parquet"):
        raise argparse.ArgumentTypeError(f"{value} must end in .csv, .jsonl or .parquet")
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"{value} is a folder: name a file")
    return path


_PARSING: dict[object, dict[str, Any]] = {
    str: {},
    int: {"type": positive},
    bool: {"action": "store_const", "const": True},
    Sequence[str]: {"type": names},
}
