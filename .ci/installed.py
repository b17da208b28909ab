"""Run the main job and the app from the copy of Flipmap installed in the given folder."""

import csv
import socket
import subprocess
import sys
import urllib.request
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

tickets = ["sample-tickets", "--model", "linear:sample-tickets:train"]
main(["audit", *tickets, "--out", "findings.csv", "--report", "r.html"])
with Path("findings.csv").open(encoding="utf-8-sig") as file:
    assert "typos" in [row["check"] for row in csv.DictReader(file)]
assert "typos" in Path("r.html").read_text("utf-8")

app = AppTest.from_file(str(site / "flipmap" / "_app" / "app.py"), default_timeout=120)
app.query_params.update(data="sample-reviews", model="linear:sample-reviews")
for page in ("start", "audit", "data_map", "neighbors", "generate", "evaluate"):
    app.switch_page(f"pages/screens/{page}.py").run()
    alerts = [html.proto.body for html in app.get("html") if 'role="alert"' in html.proto.body]
    assert app.title and not app.exception and not alerts, (page, app.exception, alerts)

with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
line = [sys.executable, site / "bin" / "flipmap", "app", "--no-browser", "--port", str(port)]
with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
    try:
        assert any(f":{port}" in printed for printed in server.stdout), "flipmap app did not start"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(f"http://127.0.0.1:{port}/_stcore/health", timeout=60).read() == b"ok"
    finally:
        server.kill()
print(f"Flipmap works from {site}")
