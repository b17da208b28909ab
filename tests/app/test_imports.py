"""A page asks the workspace and lays out the answer. It holds no SQL, no tensor and no metric."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SQL = ("duckdb", "sqlite3", "flipmap.store")
TENSORS = ("torch", "transformers", "sentence_transformers", "flipmap.models.loading")
METRICS = ("sklearn", "scipy", "flipmap.stats")
# These hold no SQL.
HARMLESS = (
    "flipmap.store.runs.Judging",
    "flipmap.store.exports.table_bytes",
    "flipmap.store.files.write_whole",
    "flipmap.store.files.digest",
    "flipmap.store.files.safe_file_name",
)


def forbidden_imports(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    packages = tuple(f"{package}." for package in SQL + TENSORS + METRICS)
    return [name for name in names if f"{name}.".startswith(packages) and name not in HARMLESS]


def test_pages_import_no_database_tensor_library_or_statistics():
    files = [ROOT / "app.py", *ROOT.glob("pages/**/*.py")]
    assert len(files) > 40
    assert {str(path): found for path in files if (found := forbidden_imports(path.read_text()))} == {}


@pytest.mark.parametrize(
    "line", ["from flipmap import stats", "import flipmap.store.runs", "from sklearn.metrics import f1_score"]
)
def test_each_way_to_import_a_forbidden_module_is_seen(line):
    assert forbidden_imports(line)
