"""A prediction as HTML: its probabilities as bars, and its words shaded by importance."""

from collections.abc import Sequence

from flipmap.records import Prediction, WordScore
from flipmap.views.cards import laid_out
from flipmap.views.diff import block, tagged
from flipmap.views.palette import Palette

_MOST_BARS = 4
_FAINTEST, _DARKEST = 0.05, 0.55
_UNREAD = 'title="The model does not read this far" style="opacity:.45;font-style:italic"'


def leading_labels(predictions: Sequence[Prediction], also: Sequence[str] = ()) -> list[str]:
    """The labels worth a bar, in one order for all the predictions, so that their bars line up."""
    labels = predictions[0].labels
    likeliest = sorted(labels, key=lambda label: -max(p.of(label) for p in predictions))[:_MOST_BARS]
    return sorted({*likeliest, *also}.intersection(labels), key=lambda label: -predictions[0].of(label))


def probabilities_html(prediction: Prediction, palette: Palette, labels: Sequence[str] = ()) -> str:
    """A bar for each of `labels`, by default the likeliest, and one line for all the others."""
    shown = labels or leading_labels([prediction])
    others = [prediction.of(label) for label in prediction.labels if label not in shown]
    return laid_out("probabilities", prediction, shown, others, palette)


def shaded_html(text: str, scores: Sequence[WordScore], *, peak: float, read: int | None = None) -> str:
    """The text with the scores of its own words; `peak` is the score that gets the darkest shade.

    A word that speaks against the prediction is also underlined. Past `read` characters, the text is dimmed.
    """
    spans = [(s.start, s.end, _shade(s.score, peak)) for s in sorted(scores, key=lambda s: s.start)]
    if read is not None and (unread := max([read, *(score.end for score in scores)])) < len(text):
        spans.append((unread, len(text), _UNREAD))
    return block(tagged(text, spans))


def _shade(score: float, peak: float) -> str:
    strength = _DARKEST * min(abs(score) / peak, 1) if peak > 0 else 0
    style = f"background:rgba(127,112,232,{strength:.2f})"
    if score < 0 and strength > _FAINTEST:
        style = f"background:rgba(230,159,0,{strength:.2f});text-decoration:underline dotted"
    return f'title="{score:.3g}" style="{style};border-radius:3px;padding:1px"'
