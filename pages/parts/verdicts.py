"""Verdicts: a judge's opinion on request, its accuracy first, and a person's last word."""

from collections.abc import Iterable
from functools import partial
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
from pages.parts.inputs import INPUTS, ask
from pages.parts.store import workspace
from pages.parts.text import notice, piece

NAMES: dict[Verdict, str] = {verdict: TERMS[verdict].title for verdict in get_args(Verdict)}
_UNTRUSTED = {"keep_garbled": "garbled", "trust_judge": "weak_judge"}
"""Each option, and the column that marks its flips."""
_MANY_LABELS = 10
_JUDGES = {
    "default": "An NLI model",
    "neighbors": "Similar labelled rows",
    "llm": "Your LLM",
    "other": "Another classifier",
}


def override(run: str, line: Line) -> None:
    """The verdict that stands on a line of the run's table, and a button for each."""
    item, own = line["item"], line["verdict"] if line["verdict_source"] == "person" else None
    give = partial(workspace().set_verdict, run, item)
    with widgets.bar():
        for choice, name in NAMES.items():
            look: Any = "primary" if choice == own else "secondary"
            st.button(name, f"{run}-{item}-{choice}", TERMS[choice].meaning, give, [choice], type=look)
        piece("verdict", NAMES.get(line["verdict"]), line, width="content")
        if own:
            st.button("Take it back", f"{run}-{item}-back", on_click=give, args=[None], type="tertiary")


def trust_boxes(runs: Iterable[str]) -> dict[str, Any]:
    """`keep_garbled` and `trust_judge`. A box is offered only where these runs have such flips."""
    tables = [workspace().export(run) for run in runs]
    chosen = {}
    for option, column in _UNTRUSTED.items():
        if count := sum(sum(table["flipped"] & table[column]) for table in tables):
            chosen[option] = ask(option, label=f"{INPUTS[option]['label']} ({counted(count, 'flip')})")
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
    kinds = {kind: name for kind, name in _JUDGES.items() if can_vote or kind != "neighbors"}
    # With many labels, similar rows are the better judge.
    kind = ask("judge", run.id, options=kinds, index=int(can_vote and len(run.labels) > _MANY_LABELS))
    if kind == "llm":
        chosen = llm.chosen()
        if run.settings.llm_url and not chosen.url:
            raise UsageError("This run used a server. Choose a server in the LLM settings to judge it too.")
        return f"llm:{chosen.name}" if chosen.name else "llm", chosen.url
    if kind == "other":
        return access.checked_model(ask("other_judge")), None
    return f"{NEIGHBORS}{data.name}" if kind == "neighbors" else default_model("judge"), None
