"""A classifier and an LLM so simple that a test can tell their answers by reading, and that need no torch."""

import csv
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

MODEL = "python:toy:classify"
OPPOSITES = {"good": "bad", "bad": "good"}


def classify(texts):
    """Positive where "good" outnumbers "bad". "FUSE" in a text kills the process, if the fuse file exists."""
    fuse = Path(os.environ.get("FLIPMAP_TEST_FUSE", "no fuse"))
    if any("FUSE" in text for text in texts) and fuse.exists():
        fuse.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    if log := os.environ.get("FLIPMAP_TEST_LOG"):
        with Path(log).open("a") as file:
            file.write("".join(f"{os.getpid()} {text}\n" for text in texts))
    positive = [0.9 if text.count("good") > text.count("bad") else 0.2 for text in texts]
    return [{"negative": 1 - p, "positive": p} for p in positive]


def rewrite(body):
    """A server's answer: the requested review, with its verdict turned round."""
    review = re.findall(r"Film \d+ [^\n<]*\.", body["messages"][-1]["content"])[-1]
    return f"<new>{re.sub('good|bad', lambda word: OPPOSITES[word[0]], review)}</new>"


def reviews(path, count, fuse_at=None):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "label"])
        for n in range(count):
            word, label = ("bad", "negative") if n % 2 else ("good", "positive")
            writer.writerow([f"{n:04}", f"Film {n} was {word}{' FUSE' * (n == fuse_at)}.", label])
    return str(path)


def command(*arguments):
    """Flipmap in a process of its own."""
    line = [sys.executable, "-m", "flipmap", *map(str, arguments)]
    return subprocess.Popen(line, cwd=Path(__file__).parent, stderr=subprocess.PIPE, text=True)
