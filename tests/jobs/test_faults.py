"""Real processes, killed or run side by side."""

import os
import resource
import signal
import socket
import sys
from collections import Counter
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import toy
from scripted_server import ScriptedServer

from flipmap import Workspace
from flipmap.cli import main


@pytest.fixture
def fuse(tmp_path, monkeypatch):
    (tmp_path / "fuse").touch()
    monkeypatch.setenv("FLIPMAP_TEST_FUSE", str(tmp_path / "fuse"))
    return tmp_path / "fuse"


def generate(file, server):
    return [
        "generate",
        file,
        "--model",
        toy.MODEL,
        "--method",
        "vanilla",
        "--llm",
        "toy",
        "--llm-url",
        server.url,
    ]


def test_a_killed_prediction_goes_on_where_it_was(tmp_path, fuse, monkeypatch):
    monkeypatch.setenv("FLIPMAP_TEST_LOG", str(tmp_path / "log"))
    line = ["predict", toy.reviews(tmp_path / "films.csv", 350, fuse_at=250), "--model", toy.MODEL]
    out = tmp_path / "out.csv"
    with toy.command(*line, "--out", out) as killed:
        assert killed.wait() == -signal.SIGKILL
    assert not out.exists()
    assert main([*line, "--out", str(out)]) == 0
    rows = pd.read_csv(out)
    assert rows["row"].tolist() == list(range(350))
    assert rows["prediction"].tolist() == rows["label"].tolist()
    assert 350 < (tmp_path / "log").read_text().count("Film") <= 350 + 19  # The sample is a square root.


def test_ctrl_c_says_how_to_go_on_and_only_a_sample_is_predicted_again(tmp_path, monkeypatch, capsys):
    def interrupted(texts):
        if any("FUSE" in text for text in texts) and not seen["stops"]:
            seen["stops"] += 1
            raise KeyboardInterrupt
        seen.update(text for text in texts if "Film" in text)
        return toy.classify(texts)

    seen = Counter()
    monkeypatch.setattr(toy, "interrupted", interrupted, raising=False)
    line = ["predict", toy.reviews(tmp_path / "f.csv", 150, fuse_at=120), "--model", "python:toy:interrupted"]
    assert main(line) == 130
    assert "the same command continues it" in capsys.readouterr().err
    assert main(line) == 0
    assert len(seen) == 151 < seen.total() <= 151 + 13  # The sample is a square root.


def test_a_killed_run_loses_no_row_and_doubles_none(tmp_path, tmp_shots):
    def answer(body):
        if len(server.requests) == 130:
            killed.kill()
        return toy.rewrite(body)

    file, out = toy.reviews(tmp_path / "films.csv", 160), tmp_path / "out.csv"
    with ScriptedServer(answer) as server:
        line = [*generate(file, server), *tmp_shots, "--out", str(out)]
        with toy.command(*line) as killed:
            assert killed.wait() == -signal.SIGKILL
        [(status, kept)] = Workspace().runs()[["status", "rows"]].to_numpy()
        assert status == "stopped"
        assert 30 <= kept < 130
        assert main(line) == 0
        assert len(server.requests) <= 160 + 100
    rows = pd.read_csv(out)
    assert rows["row"].tolist() == list(range(160))
    assert rows["flipped"].all()


def test_two_processes_share_a_workspace_and_do_the_same_run_once(tmp_path, tmp_shots):
    file = toy.reviews(tmp_path / "films.csv", 20)
    with ScriptedServer(toy.rewrite) as server:
        line = [*generate(file, server), *tmp_shots]
        commands = [toy.command(*line, "--out", tmp_path / f"{n}.csv") for n in range(2)]
        Workspace().add(file, "films")
        errors = [command.communicate()[1] for command in commands]
        assert [command.returncode for command in commands] == [0, 0], errors
        assert len(server.requests) == 20
    assert (tmp_path / "0.csv").read_text() == (tmp_path / "1.csv").read_text()
    assert Workspace().runs()["rows"].tolist() == [20]


def test_a_disk_that_fills_stops_the_run_with_advice_and_the_run_goes_on(tmp_path, tmp_shots, capsys):
    """A limit on the size of files stands in for the full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def answer(body):
        if len(server.requests) == 55:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        return toy.rewrite(body)

    with ScriptedServer(answer) as server:
        line = [*generate(toy.reviews(tmp_path / "films.csv", 60), server), *tmp_shots]
        try:
            code = main(line)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert code == 2
        assert "Free some disk space" in capsys.readouterr().err
        assert main(line) == 0
    assert Workspace().export("run-1")["row"].tolist() == list(range(60))


@pytest.fixture
def tmp_shots(tmp_path):
    """With examples at hand, no process needs to look for some in the data."""
    (tmp_path / "shots.csv").write_text("text,counterfactual\ngood soup,bad soup\nbad tea,good tea\n")
    return ["--shots-from", str(tmp_path / "shots.csv")]


def test_a_cluster_that_is_down_is_reported(tmp_path, capsys):
    pytest.importorskip("ray")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert (
            main(["predict", toy.reviews(tmp_path / "f.csv", 2), "--model", toy.MODEL, "--ray", address]) == 2
        )
    assert f"No Ray cluster answers at {address}" in capsys.readouterr().err


def test_all_the_workers_together_hold_at_most_a_hundred_rows(tmp_path, monkeypatch):
    def spread(work, chunks, address, workers):
        for position, chunk in enumerate(chunks):
            sizes.append(len(chunk))
            yield position, work(chunk)

    sizes = []
    eight = SimpleNamespace(spread=spread, actors_at=lambda address, workers: range(8))
    monkeypatch.setitem(sys.modules, "flipmap.jobs.cluster", eight)
    Workspace(ray="a stand-in").predict(toy.reviews(tmp_path / "films.csv", 120), toy.MODEL)
    assert sum(sizes) == 120
    assert 8 * max(sizes) <= 100


@pytest.fixture(scope="module")
def cluster():
    ray = pytest.importorskip("ray")
    yield {"ray": "local", "workers": 2}
    ray.shutdown()


@pytest.mark.slow
def test_a_local_cluster_listens_on_loopback_alone_and_has_no_dashboard(tmp_path, cluster):
    Workspace(**cluster).predict(toy.reviews(tmp_path / "films.csv", 2), toy.MODEL)
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    addresses = {c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"}
    assert {address.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}
    assert not [part for p in processes for part in p.cmdline() if part.endswith("dashboard.py")]


@pytest.mark.slow
def test_a_killed_worker_loses_no_row(tmp_path, cluster, fuse, monkeypatch):
    monkeypatch.setenv("FLIPMAP_TEST_LOG", str(tmp_path / "log"))
    rows = Workspace(**cluster).predict(toy.reviews(tmp_path / "films.csv", 600, fuse_at=350), toy.MODEL)
    assert not fuse.exists()
    assert rows["row"].tolist() == list(range(600))
    assert rows["prediction"].tolist() == rows["label"].tolist()
    films = Counter(line.split()[0] for line in (tmp_path / "log").read_text().splitlines() if "Film" in line)
    assert films.total() == 600
    assert str(os.getpid()) not in films


@pytest.mark.slow
def test_an_audit_on_two_workers_finds_what_one_process_finds(tmp_path, cluster):
    films = toy.reviews(tmp_path / "films.csv", 60)
    alone = Workspace(tmp_path / "alone").audit(films, toy.MODEL, checks=["formatting", "typos"])
    spread = Workspace(**cluster).audit(films, toy.MODEL, checks=["formatting", "typos"])
    assert "case" in alone["subject"].tolist()
    pd.testing.assert_frame_equal(spread, alone)


@pytest.mark.slow
def test_two_workers_give_what_one_process_gives(tmp_path, cluster, tiny_defaults, tiny_nli):
    def results(workspace):
        rows = workspace.generate("sample-nli", tiny_nli, sample=12, method="search", budget=40, seed=3)
        mapped = workspace.map("sample-nli", tiny_nli, sample=60, epochs=2)[["row", "confidence"]]
        return workspace.predict("sample-nli", tiny_nli), rows.drop(columns="seconds"), mapped

    alone, spread = results(Workspace(tmp_path / "alone")), results(Workspace(**cluster))
    assert alone[1]["counterfactual"].notna().any()
    for expected, found in zip(alone, spread, strict=True):
        pd.testing.assert_frame_equal(found, expected, atol=1e-5)
