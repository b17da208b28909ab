"""Quick ways to fill a workspace, with no model but a linear one and toy's."""

import pandas as pd

from flipmap import Example, Request

PLAIN = {"perplexity": False, "modification": False}


def films(count=8, word="Film"):
    words = [("bad", "negative") if n % 2 else ("good", "positive") for n in range(count)]
    return pd.DataFrame(
        {"text": [f"{word} {n} was {w}." for n, (w, _) in enumerate(words)], "label": [w[1] for w in words]}
    )


def flip(workspace, data, model, row):
    """Turn a row's verdict round by hand. Such edits collect in one run for each data and model."""
    text = workspace.example(data, row).text
    said = workspace.classifier(model).verify(Example(text))
    edit = text.replace("good", "bad") if "good" in text else text.replace("bad", "good")
    request = Request(Example(text), said, (said.runner_up,), "text", row)
    return workspace.keep_edit(request, edit, model, data)
