"""The time and memory of every command, verb and main click. `python benchmarks/speed.py [INPUT ...]`

Each input is run at two sizes, of which one has ten times the rows. The classifier is TF-IDF with logistic
regression, and every other model is one of the tests' tiny ones: real ones add time in proportion to the
rows, and so would hide what grows faster. Each step is a forked process, so that its peak memory is its own
and the libraries are imported already. A command calls the verb of its name. `speed_audit.py` times whole
processes with the default models.

A click runs a page again for a row not yet seen, charts included, without the browser's drawing.
"""

import contextlib
import importlib
import json
import os
import resource
import shlex
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import joblib
import pandas as pd
from common import DATA, OUT, ROOT, saved, table, tfidf_model

import flipmap
from flipmap.cli import main
from flipmap.data import load

sys.path += [str(ROOT), str(ROOT / "tests")]

FOLDER = OUT / "speed"
MODEL = "sklearn:model.joblib"
TRAINING_ROWS = 1500
MOST_GROWTH = 12
IMPORTED = (
    "altair captum.attr flipmap.workspace scipy.stats sentence_transformers sklearn.cluster "
    "streamlit.testing.v1 transformers.models.gpt2.modeling_gpt2 "
    "transformers.models.roberta.modeling_roberta"
)
# Each input's files, and the rows of its smaller size.
INPUTS = {
    "short": (["snli/train_sample.csv"], 1000),
    "intents": (["clinc/train.csv", "clinc/test.csv"], 600),
    "long": (
        [f"cad/sentiment/{kind}/{part}.tsv" for kind in ("orig", "new") for part in ("train", "test")],
        250,
    ),
}
ROWS = f"rows --model {MODEL}"
BRIEF = "--method search --sample 2 --budget 200 --no-perplexity"
# They run in this order, in one workspace. What edits rows is given a sample of the same size each time.
COMMANDS = {
    "add": "add rows.csv --name rows",
    "rows": "rows rows --out out.csv",
    "predict": f"predict {ROWS} --out out.csv",
    "threshold": f"threshold {ROWS} --min-precision 0.7",
    "audit": f"audit {ROWS} --train train.csv",
    "audit again": f"audit {ROWS} --train train.csv",
    "report": f"report {ROWS} --out report.html",
    "audit --baseline": f"audit {ROWS} --baseline sklearn:old.joblib --changed out.csv",
    "audit, drift": f"audit {ROWS} --train train.csv --checks drift --time day",
    "pick": f"pick {ROWS} --train train.csv --count 50 --out picked.csv",
    "shortcuts": f"shortcuts {ROWS}",
    "explain": f"explain {ROWS} --sample 5 --out out.csv",
    "map": f"map {ROWS} --out out.csv",
    "dcc": f"dcc {ROWS} --out out.csv",
    "generate": f"generate {ROWS} --sample 3 --budget 300 --name search",
    "generate, dataset": f"generate {ROWS} --method dataset --sample 20 --name found",
    "generate --window": f"generate {ROWS} --method cgv --samples 2 --window sentence --sample 1",
    "resume": "resume search",
    "judge": "judge found --judge linear:train.csv",
    "runs": "runs",
    "export": "export found --out found.csv",
    "verdict": "verdict found ITEM meaning_changed",
    "evaluate": "evaluate search",
    "compare": "compare search found --no-perplexity",
    "grid": f"grid {ROWS} {BRIEF}",
    "faithfulness": f"faithfulness rows --train train.csv {BRIEF}",
    "submissions": "submissions add mine --text 'It works now.' --label {label}",
    "suite build": "suite build --run found --collection mine --trust-judge --name kept",
    "suite split": "suite split kept",
    "suite run": f"suite run kept --model {MODEL}",
    "augment": f"augment {ROWS} --add found --test train.csv --seeds 1 --trust-judge",
    "datasets": "datasets",
    "checkpoints": "checkpoints",
}
LAST_COMMANDS = {
    "repair": f"repair {ROWS} --save repaired",
    "rename": "rename run search other",
    "delete": "delete dataset rows",
}
VERBS = {
    "find_audit": lambda ws, row: ws.find_audit("rows", MODEL),
    "predict_one": lambda ws, row: ws.predict_one(row.text, MODEL, "rows"),
    "explain_one": lambda ws, row: ws.explain_one(row.text, MODEL, "rows"),
    "generate_one": lambda ws, row: ws.generate_one(0, MODEL, "rows", budget=300),
    "neighbors": lambda ws, row: ws.neighbors(ws.map_view(ws.find_map("rows", MODEL)), 0),
    "suggest": lambda ws, row: ws.suggest(ws.map_view(ws.find_map("rows", MODEL)), 0),
    "place": lambda ws, row: ws.place(ws.find_map("rows", MODEL), flipmap.Example(row.text), row.label),
    "side_by_side": lambda ws, row: ws.side_by_side(["found", "search"], int(first_flip()["row"])),
    "evaluations": lambda ws, row: ws.evaluations(),
    "correct_label": lambda ws, row: ws.correct_label("rows", 0, row.label),
}
PAGES = ("start", "audit", "data_map", "neighbors", "generate", "evaluate")


def rows_of(name):
    rows = pd.concat(load(DATA / file).frame for file in INPUTS[name][0])
    if name == "short":
        rows = rows[rows["label"] != "neutral"].assign(text=rows["pair"])
    rows = rows[["text", "label"]].sample(frac=1, random_state=0, ignore_index=True)
    return rows.assign(day=pd.Timestamp("2026-01-01") + pd.to_timedelta(rows.index % 180, "D"))


def tiny_models():
    from tiny_models import make

    language = {"architecture": "gpt2", "head": "CausalLM", "n_positions": 2048}
    roles = {"ENCODER": {"head": None}, "FILLER": {"head": "MaskedLM"}}
    roles |= dict.fromkeys(["FLUENCY", "PERPLEXITY", "LLM"], language)
    made = {f"FLIPMAP_{role}_MODEL": str(make(FOLDER / role, **settings)) for role, settings in roles.items()}
    (FOLDER / "LLM" / "chat_template.jinja").write_text("{% for m in messages %}{{ m.content }} {% endfor %}")
    return made


def first_flip():
    return pd.read_csv("found.csv").query("flipped").iloc[0]


def command(line):
    line = line.replace("ITEM", str(first_flip()["item"])) if "ITEM" in line else line
    with open("log", "w") as log, contextlib.redirect_stdout(log), contextlib.redirect_stderr(log):  # noqa: PTH123
        code = main(shlex.split(line))
    if code == 2:  # 1 and 3 are verdicts.
        raise RuntimeError(open("log").read()[-300:])  # noqa: PTH123, SIM115


def click(page):
    from app_driver import open_page

    os.environ["FLIPMAP_APP_MODELS"] = json.dumps([MODEL])
    app = open_page(page, data="rows", model=MODEL, row=0)
    app.query_params["row"], start = "1", time.process_time()
    if app.run().exception:
        raise RuntimeError(app.exception[0].message)
    return start


def timed(step):
    """A step may give the time from which it counts."""
    start = time.process_time()
    own = step()
    seconds = time.process_time() - (own if isinstance(own, float) else start)
    return {"seconds": seconds, "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000}


def apart(work, *arguments):
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(work, *arguments).result()


def verb(name, row):
    VERBS[name](flipmap.Workspace(), row)


def costs(name, size):
    rows, folder = rows_of(name), FOLDER / f"{name}-{size}"
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    os.environ["FLIPMAP_WORKSPACE"] = str(folder / "workspace")
    if not (folder / "rows.csv").exists():
        train = rows[-TRAINING_ROWS:]
        joblib.dump(tfidf_model(train), "model.joblib")
        joblib.dump(tfidf_model(train[100:]), "old.joblib")
        train.to_csv("train.csv", index=False)
        rows[:size].to_csv("rows.csv", index=False)
    first = rows.iloc[0]
    steps = {step: partial(command, line.format(label=first.label)) for step, line in COMMANDS.items()}
    steps |= {f"click: {page}": partial(click, page) for page in PAGES}
    steps |= {f"{step}()": partial(verb, step, first) for step in VERBS}
    steps |= {step: partial(command, line) for step, line in LAST_COMMANDS.items()}
    for step, work in steps.items():
        try:
            yield step, saved(f"speed/{name}-{size}/{step}", partial(apart, timed, work))
        except Exception as error:
            print(f"{name}, {size} rows: {step} failed. {error}", file=sys.stderr)


def compared(name):
    size = INPUTS[name][1]
    small, large = dict(costs(name, size)), dict(costs(name, 10 * size))
    for step in (step for step in small if step in large):
        growth = large[step]["seconds"] / small[step]["seconds"]
        yield {
            "Step": step,
            f"{size:,} rows (s)": small[step]["seconds"],
            f"{10 * size:,} rows (s)": large[step]["seconds"],
            "Growth": f"**{growth:.1f}**" if growth > MOST_GROWTH else f"{growth:.1f}",
            "Peak MB": f"{small[step]['megabytes']:,} to {large[step]['megabytes']:,}",
        }


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for module in IMPORTED.split():
        importlib.import_module(module)
    os.environ |= saved("speed/models", partial(apart, tiny_models))
    for each in sys.argv[1:] or INPUTS:
        print(f"\n{each}\n\n{table(list(compared(each)))}", flush=True)
