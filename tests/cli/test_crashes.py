"""Exit 1 says that a gate failed, so no crash may end with it, nor with 0."""

import pytest
import toy

from flipmap import Workspace
from flipmap.cli import main


@pytest.mark.parametrize("error", [AssertionError(), KeyError("two\nlines"), SystemExit(0), SystemExit(1)])
def test_a_crash_exits_2_with_one_message(monkeypatch, capsys, error):
    def crash(*arguments, **options):
        raise error

    monkeypatch.setattr(Workspace, "runs", crash)
    assert main(["runs"]) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert type(error).__name__ in message and "test_crashes.py" in message


@pytest.mark.parametrize(
    "source",
    ["import sys; sys.exit(0)", "import sys\ndef guess(texts): sys.exit(1)", "def guess(texts): yield 1 / 0"],
)
def test_a_users_function_cannot_choose_the_exit_code(tmp_path, monkeypatch, capsys, source):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / f"{tmp_path.name}.py").write_text(source)
    (tmp_path / "rows.csv").write_text("text,label\na good film,positive\na bad film,negative\n")
    assert main(["predict", "rows.csv", "--model", f"python:{tmp_path.name}:guess"]) == 2
    assert "Traceback" not in capsys.readouterr().err


def test_help_is_no_crash():
    with pytest.raises(SystemExit, match="0"):
        main(["--help"])


def test_no_flag_that_writes_a_file_may_name_the_data(tmp_path, capsys):
    films = toy.reviews(tmp_path / "films.csv", 8)
    before = (tmp_path / "films.csv").read_bytes()
    assert main(["audit", films, "--model", toy.MODEL, "--baseline", toy.MODEL, "--changed", films]) == 2
    assert "overwrite the data" in capsys.readouterr().err
    assert (tmp_path / "films.csv").read_bytes() == before
