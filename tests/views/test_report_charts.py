"""Nothing that goes wrong in a chart costs the report."""

import subprocess
import sys
from xml.etree import ElementTree

import altair as alt
import pandas as pd
import pytest

from flipmap.views.report import Section, report_html

ODD = [
    "a\x0bb",
    "\x1b[31m",
    "\x00\x08\x0c",
    "\ufffe\uffff",
    "\ud83d",
    "C:\\bin\\u001b",
    "<script>&",
    "a\u2028b",
]


def report(*names):
    sections = []
    for name in names:
        values = alt.InlineData([{"name": name, "low": 0.125}])
        bars = alt.Chart(values).mark_bar().encode(x="low:Q", y="name:N")
        sections.append(Section("Slice", "", charts=[alt.LayerChart(layer=[bars], title=name)]))
    return report_html("Report", None, sections)


def test_any_text_is_drawn_and_stays_text():
    page = report(*ODD)
    drawings = [f"<svg{part.partition('</svg>')[0]}</svg>" for part in page.split("<svg")[1:]]
    texts = [set(ElementTree.fromstring(svg).itertext()) for svg in drawings]
    assert len(texts) == len(ODD) and "<script" not in page
    assert "a\ufffdb" in texts[0] and ODD[5] in texts[5] and ODD[6] in texts[6]


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_under_a_memory_cap_the_report_is_written_with_its_figures(tmp_path):
    texts = [f"the {thing} is {mood} {n}" for thing in "ab" for mood in ("bad", "good") for n in range(40)]
    labels = ["good" if "good" in text else "bad" for text in texts]
    rows = pd.DataFrame({"text": texts, "label": labels, "desk": ["x\x0by"] * 80 + ["z"] * 80})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "own.py").write_text(
        "def guess(texts): return ['good' if 'b is good' in t else 'bad' for t in texts]"
    )
    line = "-m flipmap audit rows.csv --model python:own:guess --checks slice --report out.html"
    capped = ["sh", "-c", 'ulimit -c 0; ulimit -v 6000000; exec "$@"', "sh", sys.executable, *line.split()]
    done = subprocess.run(capped, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "out.html").read_text()
    assert "desk=" in page and ("<svg" in page or "could not be drawn" in page)
    assert "<script" not in page
