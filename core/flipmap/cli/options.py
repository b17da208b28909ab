"""The arguments that commands share."""

from __future__ import annotations

import argparse
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, TypeGuard, TypeVar, cast, get_args

from flipmap.catalog.policy_options import PolicyOptions
from flipmap.data.options import DataOptions
from flipmap.errors import UsageError, flag
from flipmap.models.keys import KEY_ORIGINS, Role

if TYPE_CHECKING:
    from flipmap.data.dataset import Dataset
    from flipmap.models.classifier import Classifier
    from flipmap.records import Progress
    from flipmap.workspace import Workspace

Commands: TypeAlias = "argparse._SubParsersAction[Parser]"
Handler: TypeAlias = "Callable[[Args, Workspace], int | None]"
Result = TypeVar("Result")


class Args(argparse.Namespace):
    """A command's flags. Once it runs, `workspace` is the one that was opened."""

    progress: Progress

    def given(self, *flags: str) -> dict[str, Any]:
        """Those of these flags that have a value."""
        return {name: value for name in flags if (value := getattr(self, name, None)) is not None}

    def call(self, verb: Callable[..., Result], *flags: str, **own: Any) -> Result:
        """The verb, given each flag that is named like one of its parameters, and the data and the model.

        `flags` go to its `**options`. `own` has the keywords that no flag gives as they are.
        """
        asked = self.given(*inspect.signature(verb).parameters, *flags)
        if "reads_data" in self:
            asked |= data_options(self)
        if "has_policy" in self:
            asked |= self.given(*PolicyOptions.__annotations__)
            asked |= {"threshold": dict(self.threshold)} if self.threshold else {}
        if "model_labels" in self:
            asked["model"] = read_model(self, self.workspace)
        return verb(**asked | own)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # --class, the caps and --estimate each belong to several groups of flags.
        super().__init__(allow_abbrev=False, conflict_handler="resolve", **options)
        # Otherwise `--label-names -1=negative` would be taken for two flags.
        self._negative_number_matcher = re.compile(r"-[\d.,=]")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def command(
    commands: Commands, name: str, summary: str, run: Handler, *shared: Callable[[Parser], None]
) -> Parser:
    """A command, with the flags that each of `shared` adds. `run` may return an exit code."""
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run, command=name)
    for add in (add_workspace, *shared):
        add(parser)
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


def add_reading(parser: Parser) -> None:
    parser.set_defaults(reads_data=True)
    group = parser.add_argument_group("reading the data")
    for name in DataOptions.__annotations__:
        _add_option(group, name)


def _add_option(group: argparse._ActionsContainer, name: str) -> None:
    kind, placeholder, summary = get_args(DataOptions.__annotations__[name])
    parsing = _PARSING[get_args(kind)[0]] | ({"metavar": placeholder} if placeholder else {})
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
    add_caps(parser)
    _add_estimate(parser)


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
        type=_prompt,
        metavar="FILE",
        help="the prompt of llm:NAME, with {text}; or the hypothesis of zero-shot:MODEL, with {label}",
    )


def add_caps(parser: Parser) -> None:
    for unit in ("requests", "tokens"):
        parser.add_argument(f"--max-{unit}", type=positive, metavar="N", help=f"stop before more LLM {unit}")


def add_own_estimate(parser: Parser) -> None:
    """For a command that uses an LLM itself, and so works out its own estimate."""
    _add_estimate(parser)
    parser.set_defaults(estimates_itself=True)


def _add_estimate(parser: Parser) -> None:
    parser.add_argument("--estimate", action="store_true", help="only show the LLM requests and tokens")


def add_llm(parser: argparse._ActionsContainer, use: str) -> None:
    parser.add_argument("--llm", metavar="NAME", help=f"the LLM {use}")
    parser.add_argument(
        "--llm-url", metavar="URL", help="its server: the only one that gets FLIPMAP_LLM_API_KEY"
    )


def add_seed(parser: Parser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="of all that is random (default: 0)")


def add_cluster(parser: Parser) -> None:
    parser.add_argument("--ray", metavar="ADDRESS", help="spread the work over a Ray cluster, or `local`")
    parser.add_argument("--workers", type=positive, metavar="N", help="Ray workers (default: one per GPU)")


def add_out(parser: Parser) -> None:
    parser.add_argument("--out", type=table_path, metavar="FILE", help="write .csv, .jsonl or .parquet")


def data_options(args: Args) -> DataOptions:
    """The options that were given."""
    return cast(DataOptions, args.given(*DataOptions.__annotations__))


def read_data(args: Args, workspace: Workspace) -> Dataset:
    return workspace.dataset(args.data, progress=args.progress, **data_options(args))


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


def file_text(path: str) -> str:
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise argparse.ArgumentTypeError(f"{path} is not a readable text file ({error})") from None


def _prompt(path: str) -> str:
    if not (text := file_text(path).strip()):
        raise argparse.ArgumentTypeError(f"{path} is empty")
    return text


def names(value: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in value.split(",")) if value else ()


def positive(value: str) -> int:
    if not value.isdecimal() or int(value) < 1:
        raise argparse.ArgumentTypeError(f"{value!r} is not a whole number of at least 1")
    return int(value)


def path_ending(endings: str) -> Callable[[str], Path]:
    """A file to write. It is checked before the work, so that a slip does not show only at its end."""

    def checked(value: str) -> Path:
        path = Path(value).expanduser()
        if path.suffix.lower() not in re.findall(r"\.\w+", endings):
            raise argparse.ArgumentTypeError(f"{value} must end in {endings}")
        if path.is_dir():
            raise argparse.ArgumentTypeError(f"{value} is a folder: name a file")
        return path

    return checked


table_path = path_ending(".csv, .jsonl or .parquet")

_PARSING: dict[object, dict[str, Any]] = {
    str: {},
    int: {"type": positive},
    bool: {"action": "store_const", "const": True},
    Sequence[str]: {"type": names},
}
