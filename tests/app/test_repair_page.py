"""The Repair tab's table of remedies."""

import io
import random
import sys
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
from app_driver import finish_jobs, labelled, open_page, press, shown

from flipmap import Workspace
from flipmap.audit import running


def tickets(seed, count):
    rng, stems = random.Random(seed), ["invoic", "shipp"] * (count // 2)
    texts = [f"about my {stem}{''.join(rng.choices('aeilnrst', k=4))} today" for stem in stems]
    return pd.DataFrame({"text": texts, "label": stems})


def test_any_row_of_the_table_can_be_chosen_used_and_downloaded(monkeypatch, tiny_defaults):
    monkeypatch.setattr(
        running, "CHECKS", {n: running.CHECKS[n] for n in ("confusion", "groups", "opposites")}
    )
    workspace = Workspace()
    workspace.add(tickets(0, 160), "learnt")
    workspace.add(tickets(1, 100), "fresh")
    app = open_page("audit", data="fresh", model="linear:learnt", part="Repair")
    app = finish_jobs(press(app, "Find the best repair"))
    assert "The new model is saved, made with ngrams." in shown(app)
    assert shown(app).count("Its accuracy is") == 1 and "groups" not in shown(app)
    labelled(app.selectbox, "Another remedy").select("vectors").run()
    app = finish_jobs(press(app, "Train and prove this one"))
    assert "The new model is saved, made with vectors." in shown(app)
    made = workspace.jobs()[0].result
    zipped = sys.modules["pages.audit.proof"]._zipped  # What the download button calls.
    names = ZipFile(io.BytesIO(zipped(Path(made["folder"])))).namelist()
    assert {"model.joblib", "requirements.txt", "remedies.csv"} <= set(names)
    assert finish_jobs(press(app, "Use the new model")).session_state["choices"]["model"] == made["model"]
