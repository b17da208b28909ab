"""Verdicts: a judge's opinion on request, its accuracy first, and a person's last word."""

from collections.abc import Iterable
from html import escape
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
from pages.parts.errors import guarded, reworded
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


def override(run: str, line: Line, *, key: str) -> None:
    """The verdict that stands on a line of the run's table, and a button for each."""
    item, standing = line["item"], line["verdict"] if line["verdict"] in NAMES else None
    is_own = standing is not None and line["verdict_source"] == "person"
    said = "No verdict yet."
    if standing:
        whose = "A weak judge’s opinion" if line["weak_judge"] else "A model’s opinion"
        said = f"{'Your verdict' if is_own else whose}: <b>{escape(NAMES[standing])}</b>"
    with widgets.bar():
        for choice, name in NAMES.items():
            own = is_own and choice == standing
            if st.button(
                name,
                key=f"{key}-{choice}",
                type="primary" if own else "secondary",
                help=TERMS[choice].meaning,
            ):
                workspace().set_verdict(run, item, choice)
                st.rerun()
        st.html(f"<span>{said}</span>", width="content")
        if is_own and st.button("Take it back", key=f"{key}-back", type="tertiary"):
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


def judge_panel(run: Run, key: str = "judge") -> None:
    """Choose a judge, see how accurate it is, and only then let it judge the run's flips."""
    with guarded(link=False):
        st.caption(
            "A judge is a model that took no part in the edit. Its verdict is an opinion, and yours wins."
        )
        arguments = _chosen_judge(run, f"{key}-{run.id}")
        api_key = llm.key_for(arguments["llm_url"] or run.settings.llm_url)
        check_title, judge_title = f"Check the judge of {run.id}", f"Judge the flips of {run.id}"
        check, judging = jobs.follow(check_title, key), jobs.follow(judge_title, key)
        if check is None:
            checked = run.judge is not None and run.judge.name == arguments["judge"]
        else:
            checked = check.status == "finished" and arguments.items() <= check.arguments.items()
        busy = jobs.is_running(check) or jobs.is_running(judging)
        if run.judge:
            describe(run.judge)
        if check and check.result and run.judge and check.result["key"] != run.judge.key:
            describe(Judging(**check.result))
            notice(f"The verdicts shown are still those of {current.model_name(run.judge.name)}.")
        if url := arguments["llm_url"]:
            usage = workspace().estimate_judging(run, arguments["judge"], llm_url=url)
            cost.expect(usage, "That is the most for the check and the flips together.")
            arguments |= cost.caps(f"judge-{run.id}-")
        with st.container(horizontal=True):
            if st.button(
                "Check the judge",
                key=f"{key}-{run.id}-check",
                disabled=busy,
                help="Measures its accuracy on a sample of your labelled rows.",
            ):
                jobs.start("check_judge", check_title, api_key=api_key, **arguments)
            if st.button(
                "Judge the flips",
                key=f"{key}-{run.id}-go",
                type="primary",
                disabled=busy or not checked,
                help=None if checked else "Check the judge first.",
            ):
                jobs.start("judge", judge_title, api_key=api_key, **arguments)


def describe(judge: Judging) -> None:
    """How far the judge can be trusted."""
    for note in judge.notes:
        said = reworded(note.replace(judge.name, current.model_name(judge.name)))
        notice(said, "warning" if note == judge.warning else "info")


def _chosen_judge(run: Run, key: str) -> dict[str, Any]:
    data = current.dataset()
    can_vote = not data.is_pair and set(run.labels) <= set(data.labels)
    kinds = [kind for kind in _JUDGES if can_vote or kind != "neighbors"]
    kind = st.radio(
        "Judge",
        kinds,
        kinds.index("neighbors") if can_vote and len(run.labels) > _MANY_LABELS else 0,
        format_func=_JUDGES.__getitem__,
        key=f"{key}-kind",
        horizontal=True,
        persist_state="session",
        help="The default NLI model is a 1.6 GB download. For other tasks than NLI, it is asked zero-shot. "
        "Similar rows vote by a small sentence encoder, which suits topics and intents, and not sentiment.",
    )
    arguments: dict[str, Any] = {
        "run": run.id,
        "judge": default_model("judge"),
        "llm_url": None,
        "hypotheses": None,
    }
    if kind == "neighbors":
        return arguments | {"judge": f"{NEIGHBORS}{data.name}"}
    if kind == "llm":
        chosen = llm.chosen()
        if run.settings.llm_url and not chosen.url:
            raise UsageError("This run used a server. Choose a server in the LLM settings to judge it too.")
        return arguments | {"judge": f"llm:{chosen.name}" if chosen.name else "llm", "llm_url": chosen.url}
    if kind == "other":
        typed = st.text_input("Judge's model id", key=f"{key}-model", persist_state="session")
        if not typed.strip():
            raise UsageError("Name a classifier with the same labels, or an NLI model.")
        arguments["judge"] = access.checked_model(typed)
    if kind == "default" and len(run.labels) > _MANY_LABELS:
        notice(
            f"An NLI model reads each text once for each of the {len(run.labels):,} labels, which is slow "
            "and often wrong. Similar labelled rows or another classifier do better, and so do you.",
            "warning",
        )
    with st.popover("Describe the labels", type="tertiary", icon=":material/tune:"):
        lines = st.text_area(
            "For an NLI judge: a sentence for each label, which its texts entail",
            placeholder="positive = The reviewer liked the movie.",
            key=f"{key}-hypotheses",
            persist_state="session",
        )
    entries = [line.partition("=") for line in lines.splitlines() if line.strip()]
    if not all(sentence.strip() for _, _, sentence in entries):
        raise UsageError("Describe each label on a line of its own, as: label = sentence")
    return arguments | {
        "hypotheses": {label.strip(): sentence.strip() for label, _, sentence in entries} or None
    }
