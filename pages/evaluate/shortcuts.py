"""Which shortcuts has the model learnt? The findings, and the evidence for each."""

from typing import Any

import pandas as pd
import streamlit as st

from flipmap.views.edits import edit_html
from flipmap.views.evaluation_charts import shortcut_chart
from flipmap.views.evaluation_tables import readable
from pages.evaluate import results, rows
from pages.parts import current, jobs, layout, navigation
from pages.parts.store import workspace
from pages.parts.text import notice

_MARKS = {"real": "A real cue", "spurious": "Spurious", "": "Not marked"}
_MEANINGS = {
    "Field": "In a pair, `text` is the first text and `pair` the second.",
    "With the label": "The share of the rows that hold the pattern and have this label.",
    "z": "How far that share is above the label's share in all rows, in standard errors.",
    "Significant": "After the correction for testing many patterns. A lead falls short of it.",
    "Effect": "The rise in the label's probability from without the pattern to with it.",
}


def show() -> None:
    results.question(
        "Which shortcuts has the model learnt?",
        "Patterns that go with a label in the data, ranked by how much they move the model when they are "
        "taken out of rows or put into others.",
    )
    data, model = current.dataset(), current.model()
    name = current.model_name(model)
    with st.expander("Expert settings"), st.container(horizontal=True):
        alpha = st.number_input(
            "False discovery rate",
            0.001,
            0.5,
            0.05,
            0.01,
            format="%.3f",
            key="alpha",
            bind="query-params",
            help="The share of findings that may be chance.",
        )
        patterns = st.number_input(
            "Most patterns to try on the model", 1, 5000, 100, key="patterns", bind="query-params"
        )
    title = f"Shortcuts of {name} on {data.name}"
    if results.asked("Find shortcuts", title):
        jobs.start(
            "shortcuts", title, data=data.name, model=model, alpha=alpha, patterns=patterns, leads=True
        )
    table = results.pick(
        "shortcuts",
        lambda found: (
            (found["owner"], found["version"], current.model_name(found["model"]))
            == (data.owner, data.version, name)
        ),
        "Find them again.",
    )
    if table is None:
        return
    if table.empty:
        notice("No pattern goes with a label in this data. A pattern needs at least five rows.")
        return
    _evidence(table.attrs["evaluation"], _findings(table))
    st.subheader("The strongest effects", anchor=False)
    results.charts([shortcut_chart(table, current.palette())])


def _findings(table: pd.DataFrame) -> dict[Any, Any]:
    """The table, and the finding that is chosen in it or under it."""
    names = [f"{line.pattern} ({line.field}) → {line.label}" for line in table.itertuples()]

    def clicked() -> None:
        for line in st.session_state["findings"].selection.rows:
            st.session_state["finding"] = names[line]

    (lines,) = readable(table).values()
    st.dataframe(
        lines,
        hide_index=True,
        column_config={
            name: st.column_config.TextColumn(help=meaning) for name, meaning in _MEANINGS.items()
        },
        key="findings",
        on_select=clicked,
        selection_mode="single-row",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox("Finding", names, key="finding", bind="query-params")
        finding = table.iloc[names.index(chosen)].to_dict()
        _mark(table.attrs["evaluation"], finding)
    return finding


def _mark(evaluation: str, finding: dict[Any, Any]) -> None:
    stored = finding["mark"] if finding["mark"] in _MARKS else ""
    mark = st.segmented_control(
        "Your mark",
        list(_MARKS),
        default=stored,
        required=True,
        format_func=_MARKS.__getitem__,
        key=f"mark-{evaluation}-{finding['field']}-{finding['pattern']}-{stored}",
        help='"Awful" in a review is a real cue; an actor\'s name is spurious.',
    )
    if mark != stored:
        workspace().mark_shortcut(evaluation, finding["pattern"], mark or None, finding["field"])
        st.rerun()


def _evidence(evaluation: str, finding: dict[Any, Any]) -> None:
    pattern = finding["pattern"]
    evidence = workspace().shortcut_evidence(evaluation, pattern, finding["field"])
    holders, breakers, edits = st.tabs(
        [
            f"Rows that hold it ({len(evidence.rows):,})",
            "DCCs that break it" + ("" if evidence.dccs is None else f" ({len(evidence.dccs):,})"),
            f"Edits that fool the model with it ({len(evidence.edits):,})",
        ]
    )
    with holders:
        _linked(evidence.rows, f"rows with {pattern}")
    with breakers:
        if evidence.dccs is None:
            notice("DCCs are hard rows with a look-alike of another label. They need a map of this data.")
            navigation.link("data_map", "Make the map")
        elif evidence.dccs.empty:
            notice(f"No DCC holds this pattern with another label than {finding['label']}.")
        else:
            _linked(evidence.dccs, f"DCCs with {pattern}")
    with edits:
        _edits(evidence.edits, pattern)


def _linked(table: pd.DataFrame, name: str) -> None:
    """Rows of the data, with the ways to the pages that show one."""
    shown = table[[column for column in ("row", "text", "pair", "label", "prediction") if column in table]]
    chosen = st.dataframe(
        shown.dropna(axis="columns", how="all"),
        hide_index=True,
        key=f"evidence-{name}",
        on_select="rerun",
        selection_mode="single-row",
    )["selection"]["rows"]
    row = int(table["row"].iloc[next((line for line in chosen if line < len(table)), 0)])
    with st.container(horizontal=True):
        if st.button(f"Diagnose row {row}", key=f"diagnose-{name}"):
            current.select_row(row)
            navigation.go("neighbors")
        if st.button(f"Generate for row {row}", key=f"generate-{name}"):
            navigation.generate_for([row])
        if len(table) > 1 and st.button(f"Generate for all {len(table):,}", key=f"all-{name}"):
            navigation.generate_for(table["row"].tolist())
        layout.download("Download these rows", table, name, key=f"csv-{name}")


def _edits(edits: pd.DataFrame, pattern: str) -> None:
    if edits.empty:
        notice("No edit that fooled the model adds or removes this pattern. Judge the flips under Runs.")
        return
    cards, palette = st.container(), current.palette(edits["target_label"])
    for line in rows.page_of(edits, pattern).to_dict("records"):
        title = line["run"] if pd.isna(line["row"]) else f"{line['run']}, row {line['row']}"
        cards.container(border=True).html(edit_html(line, palette, title))
    layout.download("Download these edits", edits, f"edits with {pattern}", key="edits-csv")
