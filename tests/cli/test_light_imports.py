import subprocess
import sys

import toy


def test_commands_that_need_no_neural_model_do_not_import_torch(tmp_path):
    films = toy.reviews(tmp_path / "films.csv", 200)
    model = ["--model", f"linear:{films}"]
    commands = [
        ["add", films, "--name", "films"],
        ["predict", films, *model],
        ["map", films, *model],
        ["shortcuts", films, *model],
        ["audit", films, *model, "--checks", "formatting,typos,identity,calibration,duplicates"],
        ["runs"],
    ]
    script = (
        "import sys; from flipmap.cli import main\n"
        f"for command in {commands!r}:\n"
        "    assert (main(command), 'torch' in sys.modules) == (0, False), command"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-500:]
