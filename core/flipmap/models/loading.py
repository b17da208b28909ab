"""From what the user typed, or passed as an object, to a classifier."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, ModelError
from flipmap.models.abilities import Derived, answered
from flipmap.models.classifier import Classifier
from flipmap.models.estimator import EstimatorModel
from flipmap.models.kinds import Context, ModelSpec, kind_of
from flipmap.models.objects import from_object, with_class
from flipmap.models.one_class import ClassChoice, against_the_rest, split_class
from flipmap.records import Example, Predictions


def load_classifier(
    spec: ModelSpec,
    *,
    labels: Sequence[str] | None = None,
    class_name: str | None = None,
    data_labels: Sequence[str] = (),
    read: Callable[[str], Dataset] | None = None,
    dataset: Dataset | None = None,
) -> Classifier:
    """`labels` names the model's outputs, in order. `class_name` keeps one of them, against the rest.

    `data_labels` serve a model that has no labels of its own, and `read` finds the DATA of `linear:DATA`.
    A model that reads columns finds them in `dataset`.
    """
    is_named = isinstance(spec, str | Path)
    name, choice = split_class(str(spec) if is_named else spec.name if isinstance(spec, Classifier) else "")
    if class_name and choice is None:
        # The names are those of all the outputs, and serve only to find the class.
        choice = ClassChoice(
            class_name, ClassChoice(class_name).position(labels, name or "The model") if labels else None
        )
        data_labels, labels = labels or data_labels, None
    context = Context(
        tuple(labels or data_labels or (choice.labels if choice else ())), choice, read, dataset
    )
    if not is_named:
        classifier = with_class(spec, choice) if isinstance(spec, Classifier) else from_object(spec, context)
    elif (kind := kind_of(name)).takes_labels:
        return kind.load(str(spec), context)
    else:
        classifier = kind.load(name, context)
    if dataset is not None and isinstance(classifier.model, EstimatorModel):
        classifier = classifier.around(classifier.model.for_data(dataset)).renamed(classifier.labels)
    if choice and split_class(classifier.name)[1] is None:
        classifier = _one_class(classifier, choice)
    if labels is None:
        return classifier
    if len(labels) != len(classifier.labels):
        raise ModelError(
            f"{classifier.name} has {len(classifier.labels)} outputs, "
            f"but {len(labels)} names were given with {OPTION.model_labels}."
        )
    return classifier.renamed(labels)


def _one_class(classifier: Classifier, choice: ClassChoice) -> Classifier:
    if set(classifier.labels) == set(choice.labels):
        return classifier
    output = choice.position(classifier.labels, classifier.name)
    if len(classifier.labels) == 2:
        view = classifier.renamed(choice.labels if output else choice.labels[::-1])
    else:
        model = classifier.model

        def classify(examples: Sequence[Example]) -> Predictions:
            found = answered(model, examples)
            merged = against_the_rest(found, output)
            # A sum keeps the small values that 1 - p would round away.
            merged.probabilities[:, 0] = np.delete(found.probabilities, output, 1).sum(1)
            return merged

        view = classifier.around(Derived(model, choice.labels, f"{model.identity}#{output}", classify))
    view.name = f"{classifier.name}{choice}"
    return view
