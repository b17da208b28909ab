"""The command line. Nothing heavy is imported until a command runs, so that `--help` answers at once."""

import atexit
import gc
import os
import sys
import traceback
from argparse import RawDescriptionHelpFormatter
from collections.abc import Sequence
from contextlib import closing, suppress

from flipmap.cli import (
    app,
    audit,
    augment,
    data,
    evaluate,
    generate,
    housekeeping,
    maps,
    pick,
    policy,
    predict,
    prompted,
    repair,
    report,
    runs,
    shortcuts,
    submissions,
    suites,
)
from flipmap.cli.options import Args
from flipmap.cli.progress import Bars, messages_on_stderr
from flipmap.cli.usage import Command, Parser
from flipmap.errors import FlipmapError
from flipmap.models.memory import memory_advice

AREAS = {
    "Start here": (app,),
    "What is wrong with my model?": (audit, shortcuts, predict),
    "Why does it fail here?": (maps, generate, runs, submissions),
    "Can I fix it?": (pick, repair, policy),
    "Is the new version safe to ship? Run `audit --baseline OLD`, and": (suites, report),
    "Your data and workspace": (data, housekeeping),
    "The papers' experiments": (evaluate, augment),
}
"""The modules whose commands `--help` lists under each heading."""

_DESCRIPTION = """Audit, explain, repair and gate a text classifier. To try it:

  flipmap audit sample-tickets --model linear:sample-tickets:train
"""

_ALLOCATIONS_PER_COLLECTION = 100_000


def build_parser() -> Parser:
    commands, lines = [], [_DESCRIPTION]
    for heading, areas in AREAS.items():
        own = [each for area in areas for each in vars(area).values() if isinstance(each, Command)]
        commands += own
        lines += [heading, *(f"  {c.name:14}{c.handler.__doc__}" for c in own if " " not in c.name), ""]
    parser = Parser(
        prog="flipmap",
        usage="flipmap COMMAND [--help] ...",
        description="\n".join(lines),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and give its exit code."""
    if argv is None:  # The process is ours, and collecting its libraries' objects would take a quarter of it.
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        atexit.register(gc.freeze)
    args = None
    try:
        args = build_parser().parse_args(argv, Args())
        from flipmap.cli.output import refuse_overwriting_input
        from flipmap.workspace import Workspace

        with memory_advice(), messages_on_stderr(), closing(Bars()) as args.progress:
            args.workspace = Workspace(getattr(args, "workspace", None), **args.given("ray", "workers"))
            refuse_overwriting_input(args, args.workspace)
            return prompted.run(args, args.workspace) or 0
    except FlipmapError as error:
        print(f"flipmap: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("flipmap: Stopped. Finished work is kept: the same command continues it.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # `flipmap rows DATA | head`
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Exception, SystemExit) as error:
        if args is None and isinstance(error, SystemExit):  # --help
            raise
        # Python would exit 1, which says that a gate failed, or with whatever code a user's function chose.
        place = traceback.extract_tb(error.__traceback__)[-1]
        print(
            f"flipmap: Stopped by an unexpected {error!r} at {place.filename}, line {place.lineno}. "
            "Finished work is kept.",
            file=sys.stderr,
        )
        return 2
