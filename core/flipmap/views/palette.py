"""One colour and one shape for each label, the same in charts and in HTML."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import altair as alt

# Okabe and Ito's colours for colour-blind readers, less black and yellow, and three of Paul Tol's.
# Each shows on a light and on a dark page.
COLORS = ("#D55E00", "#1F83C4", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999933", "#AA4499", "#44AA99")
GREY = "#8A8A94"


# Each mark as Vega names it, and as a CSS clip path. Ten shapes and nine colours share no factor, so that
# ninety labels all differ.
_CLIP_PATHS = {
    "circle": "circle(43%)",
    "triangle-up": "polygon(50% 0,93% 75%,7% 75%)",
    "square": "inset(15%)",
    "diamond": "polygon(50% 0,100% 50%,50% 100%,0 50%)",
    "cross": "polygon(33% 2%,67% 2%,67% 33%,98% 33%,98% 67%,67% 67%,67% 98%,33% 98%,33% 67%,2% 67%,2% 33%,"
    "33% 33%)",
    "triangle-down": "polygon(50% 100%,7% 25%,93% 25%)",
    # A star.
    "M0,-1L.26,-.36L.95,-.31L.43,.14L.59,.81L0,.45L-.59,.81L-.43,.14L-.95,-.31L-.26,-.36Z": "polygon(50% 0,"
    "63% 32%,98% 35%,71% 57%,79% 90%,50% 72%,21% 90%,29% 57%,2% 35%,37% 32%)",
    # An X.
    "M.44,-.9L.9,-.44L.47,0L.9,.44L.44,.9L0,.47L-.44,.9L-.9,.44L-.47,0L-.9,-.44L-.44,-.9L0,-.47Z": "polygon("
    "72% 5%,95% 28%,73% 50%,95% 72%,72% 95%,50% 73%,28% 95%,5% 72%,27% 50%,5% 28%,28% 5%,50% 27%)",
    "triangle-right": "polygon(100% 50%,25% 93%,25% 7%)",
    "triangle-left": "polygon(0 50%,75% 7%,75% 93%)",
}
SHAPES = tuple(_CLIP_PATHS)


@dataclass(frozen=True)
class Palette:
    """Any other label is grey."""

    labels: tuple[str, ...]
    colors: tuple[str, ...] = COLORS

    @staticmethod
    def of(labels: Iterable[str], others: Iterable[str] = ()) -> Palette:
        """The order of `labels` does not matter, and `others`, such as a model's extra ones, move none."""
        first = sorted(set(labels), key=lambda label: (label.casefold(), label))
        return Palette((*first, *sorted(set(others).difference(first))))

    def color(self, label: str | None) -> str:
        return self.colors[self.labels.index(label) % len(self.colors)] if label in self.labels else GREY

    def shape(self, label: str | None) -> str:
        return SHAPES[self.labels.index(label) % len(SHAPES) if label in self.labels else 0]

    def channels(self, legend: alt.Legend | None = None) -> tuple[alt.Color, alt.Shape]:
        """For a chart with a column `label`."""
        import altair as alt

        return (
            alt.Color("label:N", legend=legend).scale(
                domain=self.labels, range=list(map(self.color, self.labels))
            ),
            alt.Shape("label:N", legend=legend).scale(
                domain=self.labels, range=list(map(self.shape, self.labels))
            ),
        )

    def badge(self, label: str | None, absent: str = "unlabelled") -> str:
        """HTML: the label's mark and its name."""
        # A clipped box, since Streamlit strips SVG from HTML.
        return (
            '<span style="font-weight:600;overflow-wrap:anywhere"><span style="display:inline-block;'
            "width:.85em;height:.85em;margin-right:.3em;vertical-align:-.08em;"
            f'background:{self.color(label)};clip-path:{_CLIP_PATHS[self.shape(label)]}"></span>'
            f"{escape(label) if isinstance(label, str) else absent}</span>"
        )
