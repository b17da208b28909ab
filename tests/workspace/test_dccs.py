import numpy as np
import pandas as pd
import pytest
import torch
from scripted_server import ScriptedServer
from sklearn.metrics.pairwise import cosine_similarity
from transformers import AutoModel, AutoTokenizer

from flipmap import Settings, Workspace
from flipmap.errors import DataError
from flipmap.generate.dataset import DatasetMethod
from flipmap.generate.method import MethodInputs
from flipmap.maps import neighborhood
from flipmap.maps.dynamics import Thresholds
from flipmap.maps.neighbors import InvertedFile, NeighborIndex
from flipmap.maps.stored_vectors import Vectors
from flipmap.maps.view import RowFilter
from flipmap.records import Example, Request, no_progress

EVERY_ROW = Thresholds(variability=0)


@pytest.fixture
def workspace():
    return Workspace()


@pytest.fixture
def view(workspace, tiny_nli):
    workspace.map("sample-nli", tiny_nli, epochs=3)
    return workspace.map_view(workspace.find_map("sample-nli", tiny_nli))


def cls_vectors(model, frame):
    """With plain transformers."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    inputs = tokenizer(frame["text"].tolist(), frame["pair"].tolist(), padding=True, return_tensors="pt")
    with torch.no_grad():
        return AutoModel.from_pretrained(model)(**inputs).last_hidden_state[:, 0].double().numpy()


def test_dccs_follow_the_definition_on_the_unchanged_models_vectors(workspace, view, tiny_nli):
    table = view.table
    similar = cosine_similarity(cls_vectors(tiny_nli, table))
    np.fill_diagonal(similar, -1)
    order, labels = np.argsort(-similar, axis=1), table["label"].to_numpy()
    other = labels[order[:, :5]] != labels[:, None]
    fifth, sixth = np.take_along_axis(similar, order[:, 4:6], axis=1).T
    clear = fifth - sixth > 1e-6  # Float32 cannot tell the rest apart.
    expected = other.any(axis=1) & (table["region"] != "easy")
    assert expected[clear].sum() >= 20
    assert table["dcc"][clear].tolist() == expected[clear].tolist()
    scores = other.mean(axis=1) * (1 - table["confidence"])
    np.testing.assert_allclose(table["score"][expected & clear], scores[expected & clear])
    found = workspace.dcc("sample-nli", tiny_nli, epochs=3)
    assert found["score"].is_monotonic_decreasing
    nearest_other = np.where(labels[:, None] != labels, similar, -1).max(axis=1)
    np.testing.assert_allclose(found["similarity"], nearest_other[found["row"]], atol=1e-5)
    assert found["neighbor_label"].tolist() == labels[found["neighbor_row"].to_numpy(int)].tolist()


def test_a_misclassified_rows_other_label_neighbours_differ_from_its_gold_label(workspace, view):
    wrong = view.dccs[view.dccs["prediction"] != view.dccs["label"]]
    assert len(wrong) >= 10
    assert (wrong["neighbor_label"] != wrong["label"]).all()
    assert (wrong["neighbor_label"] == wrong["prediction"]).any()
    for row, label in wrong["label"].head(10).items():
        found = workspace.neighbors(view, row)
        assert label not in set(found.other_label["label"])
        assert found.same_label["label"].tolist() == [label] * 5
        assert row not in set(found.same_label["row"])


def test_only_rows_that_need_neighbours_are_searched_and_each_once(workspace, view, monkeypatch):
    searched, search = [], NeighborIndex.search
    monkeypatch.setattr(
        NeighborIndex, "search", lambda s, q, *rest: searched.append(len(q)) or search(s, q, *rest)
    )
    wider = workspace.map_view(view.map, EVERY_ROW)
    added = (wider.table["region"] != "easy").sum() - (view.table["region"] != "easy").sum()
    assert sum(searched) == added > 0


def test_disputed_rows_are_no_dccs(workspace, view, tiny_nli):
    assert "agreement filter could not be applied" in view.notes[0]
    data = view.table[["text", "pair", "label"]].copy()
    data["annotator_labels"] = [
        [label] * (2 + row % 3) + ["-x"] * (2 - row % 3) for row, label in data["label"].items()
    ]
    found = workspace.dcc(data, tiny_nli, epochs=3)
    assert set(found["row"]) == {row for row in view.dccs["row"] if row % 3}
    assert found["agreement"].tolist() == [0.5 + row % 3 / 4 for row in found["row"]]


def test_duplicates_with_conflicting_labels_are_called_out(workspace, tiny_sentiment):
    texts = ["A fine film.", "Dull.", "A fine film.", "Dull."]
    data = workspace.dataset(pd.DataFrame({"text": texts, "label": ["positive", *["negative"] * 3]}))
    workspace.map(data, tiny_sentiment)
    view = workspace.map_view(workspace.find_map(data), EVERY_ROW)
    assert view.table.query("conflict")["row"].tolist() == [0, 2]
    assert "2 rows have an exact duplicate" in view.notes[1]
    assert workspace.neighbors(view, 2).other_label[["row", "duplicate"]].to_numpy().tolist() == [[0, True]]


def test_neighbours_from_another_split_are_its_rows_placed_by_the_checkpoints(workspace, tiny_nli):
    rows = workspace.rows("sample-nli")[["text", "pair", "label"]]
    data, train = workspace.dataset(rows[:60]), rows[60:].reset_index(drop=True)
    other = workspace.dataset(train.assign(label=train["label"].str.upper()))
    workspace.map(data, tiny_nli)
    found = workspace.find_map(data)
    assert workspace.is_encoded(found) and not workspace.is_encoded(found, neighbors_from=other)
    view = workspace.map_view(found, EVERY_ROW, neighbors_from=other)
    assert view.dccs["neighbor_pair"].tolist() == train["pair"][view.dccs["neighbor_row"]].tolist()
    nearest = workspace.neighbors(view, view.dccs["row"].iloc[0]).other_label.iloc[0]
    place = workspace.place(found, Example(nearest["text"], nearest["pair"]), nearest["label"])
    assert nearest["confidence"] == pytest.approx(place.confidence, abs=1e-5)
    with pytest.raises(DataError, match="only one has pairs"):
        workspace.dcc(data, tiny_nli, neighbors_from="sample-reviews")


def test_a_sampled_row_is_not_its_own_neighbour_in_the_whole_file(workspace, tiny_nli):
    found = workspace.dcc(
        "sample-nli", tiny_nli, sample=60, neighbors_from="sample-nli", k=1, thresholds=EVERY_ROW
    )
    assert len(found) > 0  # With itself as its one neighbour, no row would be a DCC.


def test_an_encoder_can_take_the_place_of_the_models_vectors(workspace, view, tiny_encoder):
    from sentence_transformers import SentenceTransformer

    best = workspace.map_view(view.map, encoder=tiny_encoder).dccs.iloc[0]
    texts = [f"{best['text']} {best['pair']}", f"{best['neighbor_text']} {best['neighbor_pair']}"]
    expected = cosine_similarity(SentenceTransformer(tiny_encoder).encode(texts))[0, 1]
    assert best["similarity"] == pytest.approx(expected, abs=1e-5)


def test_both_is_the_weighted_mean_of_the_two_cosines(workspace, view, tiny_nli, tiny_defaults, tiny_encoder):
    from sentence_transformers import SentenceTransformer

    table = view.table
    text = cosine_similarity(
        SentenceTransformer(tiny_encoder).encode(list(table["text"] + " " + table["pair"]))
    )
    both = (text + 0.3 * cosine_similarity(cls_vectors(tiny_nli, table))) / 1.3
    labels = table["label"].to_numpy()
    assert not workspace.is_encoded(view.map, look_alike="both")
    for look_alike, similar in (("text", text), ("both", both)):
        found = workspace.dcc("sample-nli", tiny_nli, epochs=3, look_alike=look_alike)
        nearest = np.where(labels[:, None] != labels, similar, -1).max(axis=1)
        assert len(found) > 20
        np.testing.assert_allclose(found["similarity"], nearest[found["row"]], atol=1e-5)


def test_a_corrected_label_moves_its_row_at_once_and_can_be_undone(workspace, view, tiny_nli):
    row = view.dccs.iloc[0]
    workspace.correct_label("sample-nli", row["row"], row["neighbor_label"])
    after = workspace.map_view(workspace.find_map("sample-nli", tiny_nli))
    expected = view.epochs(row["row"]).groupby("label")["probability"].mean()[row["neighbor_label"]]
    assert after.row(row["row"])["confidence"] == pytest.approx(expected)
    assert after.rows(RowFilter(marks=("corrected",)))["row"].tolist() == [row["row"]]
    workspace.undo_correction("sample-nli", row["row"])
    assert workspace.map_view(workspace.find_map("sample-nli", tiny_nli)).table.equals(view.table)


def test_filters_combine_and_text_is_no_pattern(view):
    wanted = RowFilter(labels=("neutral",), text="WOMAN", confidence=(0.1, 0.9))
    expected = [
        r.row
        for r in view.table.itertuples()
        if r.label == "neutral" and "woman" in (r.text + r.pair).lower() and 0.1 <= r.confidence <= 0.9
    ]
    assert view.rows(wanted)["row"].tolist() == expected != []
    assert view.rows(RowFilter(text="(.*")).empty


def test_the_prompt_lists_four_same_label_neighbours_and_then_the_row(workspace, view):
    row = view.dccs.query("label == 'neutral'").iloc[0]
    with ScriptedServer(
        lambda body: "<new>A cook stirs soup.\nPossibility: It is for a wedding.</new>"
    ) as server:
        found = workspace.suggest(view, row["row"], n=1, llm="any", llm_url=server.url)
    assert found.examples == (Example("A cook stirs soup.", "It is for a wedding."),)
    nearest_first = [row, *(r for _, r in workspace.neighbors(view, row["row"], 4).same_label.iterrows())]
    prompt = server.requests[0]["messages"][-1]["content"]
    places = [prompt.index(f"{r['text']}\nPossibility: {r['pair']}") for r in nearest_first]
    assert places == sorted(places, reverse=True)
    assert prompt.count("Possibility") == 5


def test_the_dataset_method_finds_the_nearest_row_with_the_target_label(workspace, tiny_nli):
    data = workspace.dataset("sample-nli", sample=60)
    classifier, examples = workspace.classifier(tiny_nli, data), data.examples()
    similar = cosine_similarity(cls_vectors(tiny_nli, data.frame))[0]
    own, original = data.frame["label"].iloc[0], classifier.verify(examples[0])
    requests = [Request(examples[0], original, (own,), "pair", row) for row in (data.frame.index[0], 10**6)]
    method = DatasetMethod(
        MethodInputs(classifier, Settings("dataset")), data, workspace._services[Vectors], no_progress
    )
    in_data, typed = method.generate(requests)
    assert in_data.similarity == pytest.approx(
        similar[1:][data.frame["label"].iloc[1:] == own].max(), abs=1e-5
    )
    assert in_data.example == workspace.example(data, in_data.source_row) != examples[0]
    assert in_data.prediction == classifier.verify(in_data.example)
    assert (typed.example, typed.distance) == (examples[0], 0)


def test_large_data_is_searched_by_clusters_and_finds_nearly_the_same_dccs(tmp_path, tiny_nli, monkeypatch):
    exact = Workspace(tmp_path / "exact").dcc("sample-nli", tiny_nli, epochs=3)
    asked, search = [], InvertedFile.search
    monkeypatch.setattr(InvertedFile, "search", lambda s, q, *rest: asked.append(q) or search(s, q, *rest))
    monkeypatch.setattr(neighborhood, "_EXACT_FOR", 10)
    monkeypatch.setattr(neighborhood, "_EXACT_AMONG", 100)
    near = Workspace(tmp_path / "near").dcc("sample-nli", tiny_nli, epochs=3)
    assert asked
    assert len(exact.merge(near, on=["row", "neighbor_row"])) >= 0.98 * len(exact) > 20
