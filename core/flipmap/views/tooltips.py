"""A chart's tooltips, which are titled after their columns."""

import altair as alt


def tooltips(*texts: str, **numbers: str) -> list[alt.Tooltip]:
    """For columns of text, and for columns of numbers, each of which comes with its format."""
    return [alt.Tooltip(f"{name}:N", title=name.capitalize()) for name in texts] + [
        alt.Tooltip(f"{name}:Q", title=name.capitalize(), format=spec) for name, spec in numbers.items()
    ]
