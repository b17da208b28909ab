"""Which of the model's outputs each label of the data means."""

import streamlit as st

from flipmap import Dataset, FlipmapError, LabelFit
from pages.parts import choices, current, jobs
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_PER_LINE = 3
_FAR_WORSE = 0.1
_UNLABELLED = -1


def show(data: Dataset, model: str) -> None:
    with jobs.working("Trying the model on some rows"):
        fit = _fit(data.name, data.version, model, _identity(model, data))
    with st.container(border=True):
        st.markdown("**Match the labels**")
        shown = (
            "The mapping in use is shown." if fit.current else "The best fit to its predictions is suggested."
        )
        st.caption(f"For each label of the file, the model's output. {shown}")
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
            disabled=mapping == fit.current or all(output is None for output in mapping.values()),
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
    names = dict(enumerate(fit.outputs)) | {_UNLABELLED: "(leave unlabelled)"}
    mapping: dict[str, int | None] = {}
    with st.container(height=320 if len(fit.best) > 4 * _PER_LINE else "content", border=False):
        for position, (label, suggested) in enumerate(fit.best.items()):
            if position % _PER_LINE == 0:
                line = st.columns(_PER_LINE)
            shown = (fit.current or fit.best)[label]
            hint = "" if shown == suggested else f" (suggested: {names[_or_unlabelled(suggested)]})"
            output = line[position % _PER_LINE].selectbox(
                plain(label + hint),
                list(names),
                list(names).index(_or_unlabelled(shown)),
                format_func=names.__getitem__,
                key=f"mapping-{key}-{position}",
            )
            mapping[label] = None if output == _UNLABELLED else output
    return mapping


def _or_unlabelled(output: int | None) -> int:
    return _UNLABELLED if output is None else output
