import json

import pandas as pd
import pytest
import toy
from scripted_server import ScriptedServer

from flipmap import Workspace
from flipmap.cli import main

QUICK = ["--no-perplexity", "--no-modification"]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def llm():
    with ScriptedServer(toy.rewrite) as server:
        yield ["--llm", "toy", "--llm-url", server.url]


@pytest.fixture
def films(tmp_path):
    return toy.reviews(tmp_path / "films.csv", 6)


@pytest.fixture
def edits():
    lines = [
        ("It was good.", "It was bad."),
        ("A good, good film.", "A bad film."),
        ("So good.", "Very good."),
        ("Just good.", None),
    ]
    pd.DataFrame(lines, columns=["original", "counterfactual"]).to_csv("edits.csv", index=False)
    return "edits.csv"


def evaluate(capsys, *arguments):
    capsys.readouterr()
    assert main(["evaluate", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("name", "flip_rate", "distance"),
    [
        ("imdb_mice", 1.0, 38.5),
        ("imdb_crest", 0.71, 70.5),
        ("snli_mice", 0.85, 5.6),
        ("snli_crest", 0.46, 3.5),
    ],
)
def test_ceval_files_give_their_figures_from_texts_and_predictions_alone(
    shared_data, capsys, name, flip_rate, distance
):
    table = pd.read_csv(shared_data / "ceval" / f"{name}_auto_eval.csv", keep_default_na=False)
    table.filter(regex=r"^(orig|gen)_(text|premise|hypothesis)$|^pred_").to_csv("bare.csv", index=False)
    found = evaluate(capsys, "bare.csv", "--ceval", "--no-perplexity")
    assert (round(found["flip_rate"], 2), round(found["distance"], 1)) == (flip_rate, distance)


@pytest.mark.slow
def test_perplexity_follows_cevals_convention(shared_data, capsys):
    rows = pd.read_csv(shared_data / "ceval" / "snli_mice_auto_eval.csv").head(3)
    rows.filter(regex="^(orig|gen|pred)_").to_csv("three.csv", index=False)
    expected = rows.filter(like="perplexity").to_numpy().mean()
    assert evaluate(capsys, "three.csv", "--ceval")["perplexity"] == pytest.approx(expected, rel=1e-3)


def test_another_tools_file_is_scored_by_the_model(edits, capsys):
    found = evaluate(capsys, edits, "--model", toy.MODEL, "--no-perplexity")
    assert (found["flip_rate"], found["flip_rate_n"], found["failure_rate"]) == (0.5, 4, 0.25)
    assert (found["distance"], found["distance_n"]) == (2, 2)
    assert found["probability_change"] == pytest.approx(1.4 / 3)
    assert (found["modification_rate_n"], found["modification_rate_not_flipped"]) == (3, 0)
    assert (found["perplexity"], found["perplexity_ci"]) == (None, None)


def test_only_ceval_counts_a_change_to_another_label_than_the_target(capsys):
    labels = {"original_label": "a", "target_label": "b", "new_label": ["b", "c", "a"]}
    pd.DataFrame({"text": "x", "counterfactual": "y", "flipped": True} | labels).to_json(
        "f.jsonl", orient="records", lines=True
    )
    assert evaluate(capsys, "f.jsonl", *QUICK)["flip_rate"] == pytest.approx(1 / 3)
    assert evaluate(capsys, "f.jsonl", "--ceval", *QUICK)["flip_rate"] == pytest.approx(2 / 3)


def test_a_run_and_its_export_measure_alike(films, llm, capsys):
    generate = ["generate", films, "--model", toy.MODEL, "--method", "cgv", "--samples", "2", *llm]
    assert main([*generate, "--name", "mine", "--out", "mine.csv"]) == 0
    found = evaluate(capsys, "mine", *QUICK)
    assert (found["flip_rate"], found["distance"], found["model_calls_n"], found["tokens_n"]) == (1, 1, 6, 6)
    assert evaluate(capsys, "mine.csv", *QUICK) == found


def test_perplexity_is_the_language_models_and_is_computed_once(edits, tiny_gpt2, capsys, monkeypatch):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from flipmap.models.perplexity import LanguageModel

    monkeypatch.setenv("FLIPMAP_PERPLEXITY_MODEL", str(tiny_gpt2))
    found = evaluate(capsys, edits, "--model", toy.MODEL)
    network, tokenizer = (
        AutoModelForCausalLM.from_pretrained(tiny_gpt2),
        AutoTokenizer.from_pretrained(tiny_gpt2),
    )
    start = next(i for i in (tokenizer.bos_token_id, tokenizer.eos_token_id, 0) if i is not None)
    rows = [torch.tensor([[start, *tokenizer(text)["input_ids"]]]) for text in ("It was bad.", "A bad film.")]
    expected = sum(network(ids, labels=ids).loss.exp().item() for ids in rows) / 2
    assert found["perplexity"] == pytest.approx(expected, rel=1e-4)
    monkeypatch.delattr(LanguageModel, "perplexities")
    assert evaluate(capsys, edits, "--model", toy.MODEL) == found


def test_unusable_ratings_are_counted_and_left_out(edits, capsys):
    def rate(body):
        asked = body["messages"][-1]["content"]
        return (
            "No idea."
            if "Very good" in asked
            else f"Grammar: {5 if 'film' in asked else 2}\nFluency: 4\nCohesiveness: 3"
        )

    with ScriptedServer(rate) as server:
        found = evaluate(
            capsys, edits, "--model", toy.MODEL, *QUICK, "--quality", "--llm", "x", "--llm-url", server.url
        )
    assert (found["grammar"], found["grammar_n"]) == (3.5, 2)
    assert found["quality_unusable_rate"] == pytest.approx(1 / 3)


def test_a_file_can_be_judged_by_a_second_classifier(edits, films, capsys):
    found = evaluate(capsys, edits, "--model", toy.MODEL, *QUICK, "--judge", f"linear:{films}")
    assert (found["meaning_changed"], found["meaning_changed_n"]) == (1, 2)


def test_a_files_judge_is_first_tried_on_its_gold_labels(edits, films, capsys):
    pd.read_csv(edits).assign(label=["POSITIVE", "negative", "negative", None]).to_csv(edits, index=False)
    assert main(["evaluate", edits, "--model", toy.MODEL, *QUICK, "--judge", f"linear:{films}"]) == 0
    said = capsys.readouterr().err
    assert "accuracy of 33% on 3 of your labelled rows" in said
    assert "too weak" in said


def test_a_run_is_judged_by_the_llm_that_is_named(films, llm, capsys):
    assert main(["generate", films, "--model", toy.MODEL, "--method", "vanilla", *llm, "--name", "mine"]) == 0
    with ScriptedServer(lambda body: "positive") as server:
        found = evaluate(capsys, "mine", *QUICK, "--judge", "llm", "--llm", "other", "--llm-url", server.url)
    assert {request["model"] for request in server.requests} == {"other"}
    assert (found["model_fooled"], found["model_fooled_n"]) == (0.5, 6)


def test_pairs_found_in_the_data_are_scored_whole_in_a_run_and_in_its_export(tiny_nli, capsys):
    generate = ["generate", "sample-nli", "--model", str(tiny_nli), "--method", "dataset", "--sample", "12"]
    assert main([*generate, "--name", "mine", "--out", "mine.csv"]) == 0
    made, data = pd.read_csv("mine.csv"), Workspace().dataset("sample-nli").frame
    found = data.loc[made["source_row"]]
    assert found["label"].tolist() == made["target_label"].tolist()
    assert found["text"].tolist() == made["source_text"].tolist() != made["text"].tolist()
    assert found["pair"].tolist() == made["counterfactual"].tolist()
    evaluate(capsys, "mine.csv", "--model", tiny_nli, *QUICK, "--each-row", "--out", "rows.csv")
    again = pd.read_csv("rows.csv")
    assert again["distance"].tolist() == made["distance"].tolist()
    assert again["target_probability"].tolist() == pytest.approx(
        made["target_probability"].tolist(), abs=1e-4
    )


def test_files_are_compared_on_their_shared_rows_and_one_row_is_shown(edits, capsys):
    pd.DataFrame({"text": ["So good.", "New good."], "counterfactual": ["So bad.", "Old."]}).to_csv(
        "other.csv"
    )
    assert main(["compare", edits, "other.csv", "--model", toy.MODEL, *QUICK, "--out", "both.csv"]) == 0
    line = pd.read_csv("both.csv").set_index(["source", "metric"]).loc["other.csv", "flip_rate"]
    assert line[["mean", "n", "difference", "difference_n"]].tolist() == [1, 2, 1, 1]
    assert main(["compare", edits, "other.csv", "--row", "2", "--out", "row.csv"]) == 0
    assert pd.read_csv("row.csv")["counterfactual"].tolist() == ["Very good.", "So bad."]


def test_the_grid_runs_each_combination_that_can_differ(films, llm, capsys):
    grid = ["--methods", "vanilla,cgg", "--shots", "1,2", "--attributions", "occlusion,shap", "--limit", "2"]
    assert main(["grid", films, "--model", toy.MODEL, *grid, *llm, *QUICK]) == 0
    assert capsys.readouterr().out.count("Flip rate  ") == 6
    workspace = Workspace()
    made = [workspace.run(run).settings for run in workspace.runs()["id"]]
    assert sorted((s.method, s.shots, s.attribution) for s in made) == [
        *(("cgg", shots, by) for shots in (1, 2) for by in ("occlusion", "shap")),
        *(("vanilla", shots, "saliency") for shots in (1, 2)),
    ]


def test_an_llm_that_trusts_its_own_reading_fails_on_the_reversed_classifier(tmp_path, capsys):
    def obey(body):
        """Writes what the target label means, whatever the classifier makes of it."""
        asked = body["messages"][-1]["content"]
        wanted = "good" if asked.rfind("positive") > asked.rfind("negative") else "bad"
        return toy.rewrite(body).replace("good", "bad").replace("bad", f"very {wanted}")

    films = toy.reviews(tmp_path / "films.csv", 30)
    with ScriptedServer(obey) as server:
        assert (
            main(
                ["faithfulness", films, "--methods", "vanilla", "--llm", "x", "--llm-url", server.url, *QUICK]
            )
            == 0
        )
    workspace = Workspace()
    table = workspace.evaluation(workspace.evaluations("faithfulness")["id"][0]).set_index("metric")
    for metric in ("accuracy", "flip_rate"):
        assert table.loc[metric, ["normal", "reversed", "drop", "normal_n"]].tolist() == [1, 0, 1, 6]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["evaluate", "edits.csv"], "--model"),
        (["evaluate", "edits.csv", "--counterfactual", "new"], "It has: original, counterfactual"),
        (["evaluate", "films.csv", "--model", toy.MODEL], "--counterfactual"),
        (["evaluate", "nothing"], "flipmap runs"),
        (["evaluate", "nothing.csv"], "no file"),
        (["evaluate", "edits.csv", "--model", toy.MODEL, "--target-column", "original"], "not one of"),
        (["compare", "edits.csv"], "two runs"),
        (["grid", "films.csv", "--model", toy.MODEL, "--methods", "cgv,magic"], "magic"),
        (["grid", "films.csv", "--model", toy.MODEL, "--shots", "1,11"], "--shots"),
        (["grid", "films.csv", "--model", toy.MODEL, "--shots", ""], "at least one value"),
        (["faithfulness", "films.csv", "--sample", "6"], "--train"),
    ],
)
def test_a_mistake_exits_2_with_advice(edits, films, capsys, arguments, advice):
    assert main(arguments) == 2
    assert advice in capsys.readouterr().err


def test_a_run_is_scored_by_another_model_and_as_a_background_job(films, llm, capsys):
    assert main(["generate", films, "--model", toy.MODEL, "--method", "vanilla", *llm, "--name", "mine"]) == 0
    workspace = Workspace()
    workspace.set_verdict("mine", 0, "model_fooled")
    job = workspace.wait(workspace.start("evaluate", "Metrics", source="mine", perplexity=False))
    rows = workspace.evaluation(job.result["evaluation"], "rows")
    assert (rows["id"][5], rows["verdict"][0], rows["flipped"].all()) == ("0005", "model_fooled", True)
    found = evaluate(capsys, "mine", "--model", f"linear-reversed:{films}", *QUICK)
    # The reversed model gives every original its target already, so nothing is left to flip.
    assert (found["flip_rate"], found["flip_rate_n"], found["model_fooled_n"]) == (None, 0, 0)
