"""From a log with no labels back to training rows, on the sample of tickets and with the real encoder."""

from pathlib import Path

import joblib
import pandas as pd
import pytest

from flipmap import Workspace
from flipmap.cli import main

MODEL = ["--model", "linear:sample-tickets:train"]


@pytest.fixture
def tickets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = Workspace().rows("sample-tickets")
    rows[["text", "created"]].sample(frac=1, random_state=0).to_csv("log.csv", index=False)
    return rows


def test_the_new_topic_of_a_log_is_named_and_dated_and_accuracy_is_unknown(tickets, capsys):
    words = ["audit", "log.csv", *MODEL, "--checks", "drift", "--time", "created", "--out", "found.csv"]
    assert main([*words, "--fail-on", "high"]) == 1
    first = pd.read_csv("found.csv").query("subject.str.contains('locker')").iloc[0]
    assert first["severity"] == "high"
    since = pd.Timestamp(first["title"].split(" since ")[1].split(",")[0])
    assert abs(since - pd.Timestamp("2026-05-18")) < pd.Timedelta(days=9)  # 5% of the half-year.
    assert "accuracy is unknown" in " ".join(capsys.readouterr().out.split())


def test_a_steady_log_passes_but_is_never_said_to_have_no_fault(tickets, capsys):
    tickets.query("created < '2026-05-01' and channel != 'chat'")[["text"]].to_csv("log.csv", index=False)
    assert main(["audit", "log.csv", *MODEL, "--checks", "drift", "--fail-on", "high"]) == 0
    said = capsys.readouterr().out.lower()
    assert "accuracy is unknown" in said
    assert "no fault" not in said
    assert "no serious fault" not in said


def test_drift_comes_before_the_findings_on_labelled_rows(tickets):
    found = Workspace().audit("sample-tickets", MODEL[1], checks="confusion,slice,calibration,drift")
    assert found["check"][0] == "drift"
    assert len(set(found["check"])) > 1


def test_an_ambiguous_column_of_dates_stops_the_audit(tickets, capsys):
    tickets[["text"]].assign(sent=["01/02/2026", "03/02/2026"] * 330).to_csv("log.csv", index=False)
    assert main(["audit", "log.csv", *MODEL, "--time", "sent"]) == 2
    assert "day/month or month/day" in capsys.readouterr().err


def test_a_partly_filled_file_from_a_spreadsheet_joins_the_training_rows(tickets, capsys):
    pick = ["pick", "log.csv", *MODEL, "--count", "40", "--out", "picked.csv"]
    assert main(pick) == 0
    chosen = pd.read_csv("picked.csv")
    assert list(chosen) == ["row", "text", "pair", "prediction", "probability", "reason", "label", "created"]
    assert chosen["text"].tolist() == pd.read_csv("log.csv")["text"][chosen["row"]].tolist()
    assert chosen["label"].isna().all()
    assert chosen["reason"].str.contains("locker").any()

    gold = chosen["text"].map(dict(tickets[["text", "label"]].to_numpy()))[:30]
    chosen.assign(label=gold.str.title()).to_csv(
        "picked.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig"
    )
    filled = Path("picked.csv").read_bytes()
    assert main(pick) == 2
    assert "holds labels" in capsys.readouterr().err
    assert Path("picked.csv").read_bytes() == filled

    assert main(["audit", "picked.csv", *MODEL, "--checks", "confusion"]) == 0
    assert "of 30 labelled rows" in " ".join(capsys.readouterr().out.split())
    train = Workspace().rows("sample-tickets:train").rename(columns={"text": "Message", "label": "Queue"})
    train[["Message", "Queue"]].to_csv("train.csv", index=False)
    both = Workspace().rows(["train.csv", "picked.csv"], text="Message", label="Queue")
    assert both["row"].tolist() == list(range(len(train) + 40))
    assert both["label"].dropna().tolist() == [*train["Queue"], *gold]

    assert main([*pick[:-1], "more.csv", "--train", "sample-tickets:train", "--train", "picked.csv"]) == 0
    assert not pd.read_csv("more.csv")["text"].isin(chosen["text"][:30]).any()


def test_a_repair_learns_a_new_topic_from_the_picked_rows(tickets):
    is_locker = tickets["text"].str.contains("locker")
    later = tickets[1::2]
    taught, fresh = tickets[is_locker].drop(later.index, errors="ignore"), later[is_locker[1::2]]
    tickets[::2][["text"]].to_csv("log.csv", index=False)
    later[["text", "label"]].to_csv("test.csv", index=False)
    assert main(["pick", "log.csv", *MODEL, "--count", "60", "--out", "picked.csv"]) == 0
    chosen = pd.read_csv("picked.csv")
    assert chosen["text"].isin(taught["text"]).sum() >= 3
    gold = chosen["text"].map(dict(tickets[["text", "label"]].to_numpy()))
    chosen.assign(label=gold).to_csv("picked.csv", index=False)
    train = ["sample-tickets:train", "picked.csv"]
    repair = [
        "repair",
        *train,
        *MODEL,
        "--test",
        "test.csv",
        "--remedies",
        "ngrams",
        "--save",
        "mended",
    ]
    assert main(repair) == 0
    before = Workspace().predict(fresh[["text"]], MODEL[1])["prediction"].eq("delivery").mean()
    assert joblib.load("mended/model.joblib").score(fresh["text"].tolist(), fresh["label"]) > before + 0.2


def test_with_a_baseline_the_rows_that_it_answers_otherwise_come_first(tickets):
    workspace, old = Workspace(), "linear:sample-tickets"
    before, now = (workspace.predict("log.csv", model)["prediction"] for model in (old, MODEL[1]))
    chosen = workspace.pick("log.csv", MODEL[1], 10, baseline=old)
    assert (before != now)[chosen["row"]].all()


def test_labels_that_were_typed_outlive_the_next_pick(tickets):
    workspace = Workspace()
    first = workspace.pick("log.csv", MODEL[1], 5)
    workspace.label_pick("log.csv", workspace.picked("log.csv").index[1], "locker")
    second = workspace.pick("log.csv", MODEL[1], 5)
    kept = Workspace().picked("log.csv")
    assert kept["text"].tolist() == [first["text"][1], *second["text"]]
    assert kept["label"].tolist() == ["locker"] + [None] * 5
    assert kept["text"].is_unique
