"""Run the main job and the app from the copy of Flipmap installed in the given folder."""

import csv
import sys
from pathlib import Path

from streamlit.testing.v1 import AppTest

import flipmap
from flipmap.cli import main

site = Path(sys.argv[1]).resolve()
installed = {path.name for path in site.iterdir() if not path.name.endswith(".dist-info")}
assert installed == {"bin", "flipmap"}, installed
assert Path(flipmap.__file__).resolve().is_relative_to(site), flipmap.__file__

main(["generate", "sample-reviews", "--model", "linear:sample-reviews", "--sample", "2", "--out", "out.csv"])
with Path("out.csv").open(encoding="utf-8-sig") as file:
    assert [row["flipped"].lower() for row in csv.DictReader(file)] == ["true", "true"]

app = AppTest.from_file(str(site / "flipmap" / "_app" / "app.py"), default_timeout=120).run()
assert not app.exception and not app.error, (app.exception, app.error)
assert app.title, "the first page is empty"
print(f"Flipmap works from {site}")
