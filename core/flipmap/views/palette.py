"""One colour and one shape for each label, the same in charts and in HTML."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import altair as alt

Outline = tuple[tuple[float, float], ...]

# Okabe and Ito's colours for colour-blind readers, less black and yellow, and three of Paul Tol's.
# Each shows on a light and on a dark page.
COLORS = ("#D55E00", "#1F83C4", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999933", "#AA4499", "#44AA99")
GREY = "#8A8A94"


def _polygon(corners: int, turn: float = 0.0, inner: float = 1.0) -> Outline:
    """Corners on the unit circle, from the top. Every second one lies at the radius `inner`."""
    angles = [2 * math.pi * (i / corners + turn) for i in range(corners)]
    radii = [inner if i % 2 else 1.0 for i in range(corners)]
    return tuple((r * math.sin(a), -r * math.cos(a)) for a, r in zip(angles, radii, strict=True))


def _cross(turn: float) -> Outline:
    arm = (complex(-0.33, -0.95), complex(0.33, -0.95), complex(0.33, -0.33))
    points = [point * 1j ** (quarter + 4 * turn) for quarter in range(4) for point in arm]
    return tuple((point.real, point.imag) for point in points)


# Ten shapes and nine colours share no factor, so that ninety labels all differ.
_OUTLINES = (
    tuple((0.85 * x, 0.85 * y) for x, y in _polygon(16)),
    _polygon(3),
    _polygon(4, 1 / 8),
    _polygon(4),
    _cross(0),
    _polygon(3, 1 / 2),
    _polygon(10, inner=0.45),
    _cross(1 / 8),
    _polygon(3, 1 / 4),
    _polygon(3, 3 / 4),
)


@dataclass(frozen=True)
class Palette:
    """Any other label is grey."""

    labels: tuple[str, ...]

    @staticmethod
    def of(labels: Iterable[str], others: Iterable[str] = ()) -> Palette:
        """The order of `labels` does not matter, and `others`, such as a model's extra ones, move none."""
        first = sorted(set(labels), key=lambda label: (label.casefold(), label))
        return Palette((*first, *sorted(set(others).difference(first))))

    def color(self, label: str | None) -> str:
        return COLORS[self.labels.index(label) % len(COLORS)] if label in self.labels else GREY

    def shape(self, label: str | None) -> str:
        """An SVG path, which Vega takes as a point's shape."""
        return "M" + "L".join(f"{x:.2f},{y:.2f}" for x, y in self._outline(label)) + "Z"

    def color_scale(self) -> alt.Scale:
        import altair as alt

        return alt.Scale(domain=list(self.labels), range=[self.color(label) for label in self.labels])

    def shape_scale(self) -> alt.Scale:
        import altair as alt

        return alt.Scale(domain=list(self.labels), range=[self.shape(label) for label in self.labels])

    def badge(self, label: str | None, absent: str = "unlabelled") -> str:
        """HTML: the label's mark and its name."""
        # A clipped box, since Streamlit strips SVG from HTML.
        corners = ",".join(f"{50 + 50 * x:.0f}% {50 + 50 * y:.0f}%" for x, y in self._outline(label))
        return (
            '<span style="font-weight:600;overflow-wrap:anywhere"><span style="display:inline-block;'
            "width:.85em;height:.85em;margin-right:.3em;vertical-align:-.08em;"
            f'background:{self.color(label)};clip-path:polygon({corners})"></span>'
            f"{escape(label) if isinstance(label, str) else absent}</span>"
        )

    def _outline(self, label: str | None) -> Outline:
        return _OUTLINES[self.labels.index(label) % len(_OUTLINES) if label in self.labels else 0]
