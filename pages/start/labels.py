"""Which of the model's outputs each label of the data means."""

import streamlit as st

from flipmap import Dataset, FlipmapError, LabelFit
from pages.parts import choices, current, jobs
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_MOST_IN_VIEW = 12
_FAR_WORSE = 0.1


def show(data: Dataset, model: str) -> None:
    with jobs.working("Trying the model on some rows"):
        fit = _fit(data.name, data.version, model, _identity(model, data))
    with st.container(border=True):
        st.markdown("**Match the labels**")
        st.caption(
            "For each label of the file, the model's output. If a label's rows fit no class, name it as the "
            "unknown label under Policy on the Audit page instead."
        )
        mapping = _mapping(fit, f"{data.version}-{model}")
        chosen, best = fit.accuracy(mapping), fit.accuracy(fit.best)
        said = f"With this mapping the model gets {chosen:.0%} of a sample of the rows right"
        if best - chosen > _FAR_WORSE:
            notice(f"{said}, but {best:.0%} with the suggested one. It is probably wrong.", "warning")
        else:
            notice(f"{said}.")
        if st.button(
            "Use this mapping",
            type="primary",
            disabled=mapping == fit.current or set(mapping.values()) == {None},
            help="The data is read again with these labels. Your file is not changed.",
        ):
            with jobs.working("Reading the data again"):
                choices.put(data=workspace().map_labels(data.name, fit, mapping))
            current.choose_model(model)
            st.rerun()


def _identity(model: str, data: Dataset) -> str:
    """What changes when the model does. One that takes its labels from the data cannot load without it."""
    try:
        return workspace().classifier(model, class_name=data.class_name).identity
    except FlipmapError:
        return model


@st.cache_resource(max_entries=8, show_spinner=False)
def _fit(name: str, version: str, model: str, identity: str) -> LabelFit:
    return workspace().label_fit(name, model)


def _mapping(fit: LabelFit, key: str) -> dict[str, int | None]:
    outputs, names = [*range(len(fit.outputs)), None], [*fit.outputs, "(leave unlabelled)"]
    mapping = {}
    with st.container(
        horizontal=True, height=320 if len(fit.best) > _MOST_IN_VIEW else "content", border=False
    ):
        for label, output in (fit.current or fit.best).items():
            shown, suggested = outputs.index(output), outputs.index(fit.best[label])
            hint = "" if shown == suggested else f" (suggested: {names[suggested]})"
            chosen = st.selectbox(
                plain(label + hint),
                range(len(names)),
                shown,
                names.__getitem__,
                f"mapping-{key}-{label}",
                width=280,
            )
            mapping[label] = outputs[chosen]
    return mapping
