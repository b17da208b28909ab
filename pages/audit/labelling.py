"""Picking the rows most worth labelling, and labelling them one at a time by keyboard."""

from typing import Any

import pandas as pd
import streamlit as st

from flipmap.views.look_alikes import example_html, example_of
from pages.audit.running import AuditHead
from pages.parts import current, jobs, layout, widgets
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import plain

_DIGITS = 9


def show(head: AuditHead) -> None:
    data = current.dataset()
    count = ask("picked_rows")
    call: dict[str, Any] = {
        "model": current.model(),
        "train": (head.keywords or {}).get("train"),
        "baseline": head.baseline,
    }
    jobs.offer(
        "Pick rows to label", "pick", f"Rows to label in {data.name}", data=data.name, count=count, **call
    )
    if (table := workspace().picked(data)).empty:
        return
    _ask(table)
    layout.download("Download the labels", table, f"labels for {data.name}")
    st.dataframe(
        table, hide_index=True, placeholder="", column_order=["label", "text", "prediction", "reason"]
    )


def _ask(table: pd.DataFrame) -> None:
    """The row that the user has moved to, or else the first with no label."""
    is_open = table["label"].isna()
    if (pick_id := st.session_state.get("pick_id", "")) not in table.index:
        pick_id = is_open.idxmax()
    place, line = table.index.tolist().index(pick_id), table.loc[pick_id]

    def move(step: int) -> None:
        st.session_state["pick_id"] = table.index[(place + step) % len(table)]

    def keep(label: str) -> None:
        workspace().label_pick(current.dataset(), pick_id, label)
        st.session_state["typed_label"] = None
        move(1)

    st.caption(
        plain(
            f"{place + 1} of {len(table)}, with {is_open.sum()} left to label. Picked as: {line['reason']}. "
            f"The model answers: {line['prediction']}. Your label: {line['label'] or 'none yet'}."
        )
    )
    st.html(example_html(example_of(line)))
    labels = workspace().classifier(current.model(), current.dataset(), strict=False).labels
    with widgets.controls():
        st.button("Back", shortcut="Left", on_click=move, args=[-1])
        for digit, label in enumerate(labels if len(labels) <= _DIGITS else [line["prediction"]], 1):
            st.button(plain(label), f"label-{digit}", shortcut=str(digit), on_click=keep, args=[label])
        st.button("Skip", shortcut="Right", on_click=move, args=[1])
    st.selectbox(
        "Or type any label, or a new one, and press Enter",
        labels,
        None,
        key="typed_label",
        accept_new_options=True,
        on_change=lambda: keep(st.session_state["typed_label"]),
    )
