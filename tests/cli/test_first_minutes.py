"""The bundled tickets lead a newcomer from an audit to a gate, with no download."""

import joblib
import pandas as pd

from flipmap import Workspace
from flipmap.cli import main
from flipmap.data import read_table

DATA, TRAIN = "sample-tickets", "sample-tickets:train"
MODEL = f"linear:{TRAIN}"


def test_the_audit_names_the_faults_that_lie_in_the_tickets(tiny_defaults):
    findings = Workspace().audit(DATA, MODEL, groups=["channel"], checks=["confusion", "groups", "typos"])
    subjects = findings.groupby("check")["subject"].agg(" ".join)
    assert "billing → refund" in subjects["confusion"]
    assert "chat" in subjects["groups"]
    assert "typos" in subjects


def test_a_threshold_a_repair_and_the_gate_reach_a_verdict_on_the_tickets(tmp_path, capsys):
    assert main(["threshold", DATA, "--model", MODEL, "--min-precision", "0.9"]) == 0
    assert "Use --min-confidence" in capsys.readouterr().out
    saved = tmp_path / "mended"
    repair = ["repair", TRAIN, "--model", MODEL, "--test", DATA, "--remedies", "ngrams", "--save", str(saved)]
    assert main(repair) == 0
    new, rows = f"sklearn:{saved / 'model.joblib'}", read_table(DATA)
    accuracy = pd.Series(joblib.load(saved / "model.joblib").predict(rows["text"].tolist())).eq(rows["label"])
    capsys.readouterr()
    gate = ["audit", DATA, "--checks", "confusion,typos", "--fail-on", "regression"]
    assert main([*gate, "--model", new, "--baseline", MODEL]) == 0
    assert f"Safe to ship. Its accuracy is {accuracy.mean():.1%}" in capsys.readouterr().out
    assert main([*gate, "--model", MODEL, "--baseline", new]) == 1
