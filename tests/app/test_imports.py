import ast
from pathlib import Path

import pytest

import flipmap

ROOT = Path(__file__).parents[2]


def internals(source):
    """What the code imports from Flipmap, other than its public names and its views."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    allowed = {"views", *flipmap.__all__}
    return [name for name in names if name.startswith("flipmap.") and name.split(".")[1] not in allowed]


def test_pages_import_only_public_names_and_views():
    files = [ROOT / "app.py", *ROOT.glob("pages/**/*.py")]
    assert len(files) > 40
    assert {str(path): found for path in files if (found := internals(path.read_text()))} == {}


@pytest.mark.parametrize(
    "line", ["from flipmap import datasets", "import flipmap.store", "from flipmap.records import Example"]
)
def test_each_way_to_import_an_internal_module_is_seen(line):
    assert internals(line)
