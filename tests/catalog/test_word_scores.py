import toy

from flipmap import Workspace
from flipmap.models import attribution
from flipmap.store.database import Store


def test_word_scores_are_computed_once_and_go_with_their_dataset(tmp_path, monkeypatch):
    workspace, films = Workspace(), toy.reviews(tmp_path / "films.csv", 8)
    workspace.add(films, "films")
    first = workspace.explain("films", f"linear:{films}")
    assert first.loc[first["row"] == 0, "word"].tolist() == ["Film", "0", "was", "good"]
    monkeypatch.delattr(attribution, "explain")
    assert workspace.explain("films", f"linear:{films}").equals(first)
    assert Store(workspace.folder).rows("FROM measures WHERE contains(value, 'Film')")
    workspace.delete_dataset("films")
    assert Store(workspace.folder).rows("FROM measures WHERE contains(value, 'Film')") == []
