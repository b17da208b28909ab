"""Do look-alikes look alike? `python benchmarks/neighbors.py`.

The default NLI model's mistakes among 1,500 seeded rows of SNLI's development file, each with its nearest row
of another label. A content word is any word that is not among scikit-learn's stop words.
"""

import tempfile

from common import NLI_MODEL, mean, saved, table
from maps import labelled_rows
from sklearn.feature_extraction.text import CountVectorizer

from flipmap import Workspace

content_words = CountVectorizer(stop_words="english").build_analyzer()


def words_of(row):
    return set(content_words(f"{row['text']} {row['pair']}"))


def measured(workspace, made, look_alike):
    view = workspace.map_view(made, look_alike=look_alike)
    wrong = [row for _, row in view.table.iterrows() if row["prediction"] != row["label"]]
    pairs = [(row, view.neighborhood.around(row["row"], 1)[0].iloc[0]) for row in wrong]
    return {
        "Look-alike": look_alike,
        "Mistakes": len(pairs),
        "Shares no content word": mean(not words_of(row) & words_of(near) for row, near in pairs),
        "Has the model's label": mean(row["prediction"] == near["label"] for row, near in pairs),
    }


def measure():
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        rows = labelled_rows(workspace, 1500)
        workspace.map(rows, NLI_MODEL)
        made = workspace.find_map(rows, NLI_MODEL)
        return [measured(workspace, made, look_alike) for look_alike in ("model", "text", "both")]


if __name__ == "__main__":
    print(table(saved("neighbors", measure)))
