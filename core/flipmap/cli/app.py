"""`app`."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
    is_prompted,
    with_prompting,
)
from flipmap.cli.usage import command
from flipmap.models.keys import check_url

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_PACKAGE = Path(__file__).parents[1]


@command(
    "app",
    """
    --port N      default: 8501, or the next one that is free
    --host HOST   0.0.0.0 opens it to other machines, with a token [default: 127.0.0.1]
    --no-browser  only print the address
    --model M...  a model to offer, such as sklearn:FILE, which no browser can name; repeatable
    --llm NAME    the LLM that the app starts with
    """,
    flags.LLM_URL,
    flags.PROMPTING,
)
def _app(args: Args, workspace: Workspace) -> int:
    """Open the app in a browser."""
    installed = _PACKAGE / "_app" / "app.py"
    script = installed if installed.exists() else _PACKAGE.parents[1] / "app.py"
    line = [sys.executable, "-m", "streamlit", "run", str(script), f"--server.address={args.host}"]
    if args.port:
        line.append(f"--server.port={args.port}")
    if args.no_browser:
        line.append("--server.headless=true")
    # The server and the prompt are for those that take one. Where none does, the flags are refused.
    prompted = [model for model in args.model if is_prompted(model)] or args.model or [""]
    full = {model: with_prompting(model, args) for model in prompted}
    given = {
        "FLIPMAP_WORKSPACE": str(workspace.folder),
        "FLIPMAP_APP_MODELS": args.model and json.dumps([full.get(model, model) for model in args.model]),
        "FLIPMAP_APP_LLM": args.llm,
        "FLIPMAP_APP_LLM_URL": args.llm_url and check_url(args.llm_url),
    }
    environment = os.environ | {name: value for name, value in given.items() if value}
    if os.name == "posix":  # The server takes this process's place, so that signals reach it.
        os.execve(sys.executable, line, environment)
    return subprocess.call(line, env=environment)
