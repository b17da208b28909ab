"""`app`."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from flipmap.cli.options import Args, Commands, command, positive
from flipmap.records import Progress

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_PACKAGE = Path(__file__).parents[1]
# An installed Flipmap has no .streamlit/config.toml beside the script, so the same options are given here.
_OPTIONS = {
    "browser.gatherUsageStats": "false",
    "server.showEmailPrompt": "false",
    "server.fileWatcherType": "none",
    "client.showErrorDetails": "none",
    "client.toolbarMode": "minimal",
}


def register(commands: Commands) -> None:
    parser = command(commands, "app", "Open the app in a browser.", _app)
    parser.add_argument("--port", type=positive, help="default: 8501, or the next one that is free")
    parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 opens it to other machines")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def _app(args: Args, workspace: Workspace, progress: Progress) -> int:
    installed = _PACKAGE / "_app" / "app.py"
    script = installed if installed.exists() else _PACKAGE.parents[1] / "app.py"
    options = _OPTIONS | {"server.address": args.host}
    if args.port:
        options["server.port"] = str(args.port)
    if args.no_browser:
        options["server.headless"] = "true"
    line = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        str(script),
        *(f"--{k}={v}" for k, v in options.items()),
    ]
    environment = os.environ | {"FLIPMAP_WORKSPACE": str(workspace.folder)}
    if os.name == "posix":  # The server takes this process's place, so that signals reach it.
        os.execve(sys.executable, line, environment)
    return subprocess.call(line, env=environment)
