"""Verdicts: a judge's opinion on request, its accuracy first, and a person's last word."""

from collections.abc import Iterable
from typing import Any, get_args

import streamlit as st

from flipmap import Run, UsageError
from flipmap.generate.judging.neighbor_judge import NEIGHBORS
from flipmap.models.defaults import default_model
from flipmap.records import Verdict
from flipmap.store.runs import Judging
from flipmap.views.edits import Line
from flipmap.views.figures import TERMS
from flipmap.wording import counted
from pages.parts import access, cost, current, jobs, llm, widgets
from pages.parts.errors import reworded
from pages.parts.store import workspace
from pages.parts.text import notice

NAMES: dict[Verdict, str] = {verdict: TERMS[verdict].title for verdict in get_args(Verdict)}
_UNTRUSTED = {
    "keep_garbled": ("garbled", "Keep garbled flips", "These flips read badly."),
    "trust_judge": (
        "weak_judge",
        "Trust a weak judge",
        "These verdicts are by a judge that failed its check.",
    ),
}
_MANY_LABELS = 10
_JUDGES = {
    "default": "An NLI model",
    "neighbors": "Similar labelled rows",
    "llm": "Your LLM",
    "other": "Another classifier",
}


def override(run: str, line: Line) -> None:
    """The verdict that stands on a line of the run's table, and a button for each."""
    item, standing = line["item"], line["verdict"] if line["verdict"] in NAMES else None
    is_own = standing is not None and line["verdict_source"] == "person"
    said = "No verdict yet."
    if standing:
        whose = "A weak judge’s opinion" if line["weak_judge"] else "A model’s opinion"
        said = f"{'Your verdict' if is_own else whose}: <b>{NAMES[standing]}</b>"
    with widgets.bar():
        for choice, name in NAMES.items():
            own = is_own and choice == standing
            if st.button(
                name,
                key=f"{run}-{item}-{choice}",
                type="primary" if own else "secondary",
                help=TERMS[choice].meaning,
            ):
                workspace().set_verdict(run, item, choice)
                st.rerun()
        st.html(f"<span>{said}</span>", width="content")
        if is_own and st.button("Take it back", key=f"{run}-{item}-back", type="tertiary"):
            workspace().set_verdict(run, item, None)
            st.rerun()


def trust_boxes(runs: Iterable[str]) -> dict[str, Any]:
    """`keep_garbled` and `trust_judge`. A box is offered only where these runs have such flips."""
    tables = [workspace().export(run) for run in runs]
    chosen = {}
    for option, (column, name, meaning) in _UNTRUSTED.items():
        if count := sum((table["flipped"] & table[column]).sum() for table in tables):
            label = f"{name} ({counted(int(count), 'flip')})"
            chosen[option] = st.checkbox(
                label, key=option, help=f"{meaning} They are left out unless you ask."
            )
    return chosen


def judge_panel(run: Run) -> None:
    """Choose a judge, see how accurate it is, and only then let it judge the run's flips."""
    st.caption(
        "A judge is a model that took no part in the edit. The check measures it on your labelled rows. "
        "Its verdict is an opinion, and yours wins."
    )
    judge, url = _chosen_judge(run)
    call: dict[str, Any] = {"run": run.id, "judge": judge, "llm_url": url}
    if url:
        call |= cost.show("estimate_judging", [call], "That is for the check and the flips together.")
    call["api_key"] = llm.key_for(url or run.settings.llm_url)
    named = f"“{run.name}” ({run.id})"
    if check := jobs.offer("Check the judge", "check_judge", f"Checking the judge of {named}", **call):
        found = Judging(**check.result)
        for note in found.notes:
            notice(reworded(access.without_paths(note)), "warning" if note == found.warning else "info")
    jobs.offer("Judge the flips", "judge", f"Judging the flips of {named}", ready=check is not None, **call)


def _chosen_judge(run: Run) -> tuple[str, str | None]:
    """Its name, and its server if it has one."""
    data = current.dataset()
    can_vote = not data.is_pair and set(run.labels) <= set(data.labels)
    kinds = [kind for kind in _JUDGES if can_vote or kind != "neighbors"]
    kind = st.radio(
        "Judge",
        kinds,
        kinds.index("neighbors") if can_vote and len(run.labels) > _MANY_LABELS else 0,
        format_func=_JUDGES.__getitem__,
        key=f"judge-{run.id}",
        horizontal=True,
        persist_state="session",
        help="The NLI model is a 1.6 GB download. It is asked zero-shot, once for each label, which is "
        "slow and often wrong with many labels. Similar rows suit topics and intents, and not sentiment.",
    )
    if kind == "llm":
        chosen = llm.chosen()
        if run.settings.llm_url and not chosen.url:
            raise UsageError("This run used a server. Choose a server in the LLM settings to judge it too.")
        return f"llm:{chosen.name}" if chosen.name else "llm", chosen.url
    if kind == "other":
        typed = st.text_input("Judge's model id", help="A classifier with the same labels, or an NLI model.")
        return access.checked_model(typed), None
    return f"{NEIGHBORS}{data.name}" if kind == "neighbors" else default_model("judge"), None
