"""`sklearn:FILE`: an estimator from the files that teams save, whole or in parts."""

import io
import pickle
import re
import runpy
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from flipmap.data.classes import listing
from flipmap.errors import ModelError, logger
from flipmap.models import hub
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier
from flipmap.models.estimator import EstimatorModel
from flipmap.models.fingerprint import file_digest
from flipmap.models.function import wrapped
from flipmap.models.kinds import Context, paths_in
from flipmap.models.objects import search_for_modules

_CUT_OFF = re.compile(r"thresh|cut_?off", re.IGNORECASE)
_LIBRARIES = {"sklearn", "numpy", "scipy", "pandas", "builtins", "collections", "copyreg", "re"}


def load(name: str, context: Context) -> Classifier:
    files = [_model_file(Path(path).expanduser()) for path in paths_in(name.removeprefix("sklearn:"))]
    if missing := [file for file in files if not file_digest(file)]:
        raise ModelError(
            f"There is no file {missing[0]} to read. Save the model with joblib.dump().", option="model"
        )
    version = " ".join(map(file_digest, files))
    estimator, encoder = cached(("sklearn", version), lambda: _assembled(name, _contents(name, files)))
    labels = [] if encoder is None else [str(encoder.classes_[number]) for number in estimator.classes_]
    if labels and (choice := context.choice):
        context = replace(context, choice=replace(choice, output=choice.position(labels, name)))
    try:
        classifier = wrapped(EstimatorModel, estimator, name, version, context)
    except ModelError as error:
        if not isinstance(error.__cause__, ValueError) or not hasattr(estimator, "n_features_in_"):
            raise
        raise ModelError(
            f"{name} takes {estimator.n_features_in_:,} numbers and not a text, so its vectorizer is "
            f"missing. Name both files: sklearn:VECTORIZER,{name.removeprefix('sklearn:')}",
            option="model",
        ) from error
    model = cast(EstimatorModel, classifier.model)
    model.label_encoder = encoder
    model.is_fingerprinted = cached(("own code", version), lambda: not _has_own_code(estimator))
    return classifier.renamed(labels) if labels and not context.choice else classifier


def _has_own_code(estimator: Any) -> bool:
    """Whether it names a class or function outside `_LIBRARIES`, which can change while the file stays."""

    class Inspector(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if callable(part) and getattr(part, "__module__", "").partition(".")[0] not in _LIBRARIES:
                raise pickle.PicklingError
            return NotImplemented

    try:
        Inspector(io.BytesIO()).dump(estimator)
    except Exception:  # What cannot be pickled is no library's either.
        return True
    return False


def _model_file(path: Path) -> Path:
    """In an MLflow folder, the file that holds the model. Code that was logged with it can be imported."""
    if not path.is_dir():
        return path
    import yaml

    try:
        flavor = yaml.safe_load((path / hub.MLFLOW).read_bytes())["flavors"]["sklearn"]
        file: Path = path / flavor["pickled_model"]
    except (OSError, yaml.YAMLError, KeyError, TypeError) as error:
        raise ModelError(
            f"{path} is a folder with no {hub.MLFLOW} file that names a scikit-learn model. Name the model's "
            "file, or load it in a function and use python:module:function.",
            option="model",
        ) from error
    search_for_modules(path / (flavor.get("code") or ""))
    return file


def _contents(name: str, files: Sequence[Path]) -> list[Any]:
    """What each file holds. A `.py` file stands in for the notebook or script that saved the others."""
    search_for_modules(Path.cwd())  # A pipeline's own steps live in the user's modules.
    main, contents = sys.modules["__main__"], []
    try:
        for file in sorted(files, key=lambda file: file.suffix != ".py"):
            if file.suffix == ".py":
                search_for_modules(file.parent)
                steps = sys.modules["__main__"] = ModuleType("__main__")
                vars(steps).update(runpy.run_path(str(file)))
            else:
                contents.append(_unpickled(file))
    except ModelError:
        raise
    except (Exception, SystemExit) as error:
        raise ModelError(_why_unreadable(name, file, error), option="model") from error
    finally:
        sys.modules["__main__"] = main
    return contents


def _unpickled(file: Path) -> Any:
    import joblib

    with warnings.catch_warnings(record=True) as raised:
        if file.suffix == ".skops":  # MLflow's default. Whoever names sklearn: trusts the file.
            hub.require_extra("skops", str(file))
            import skops.io

            content = skops.io.load(file, trusted=skops.io.get_untrusted_types(file=file))
        else:
            content = joblib.load(file)
    for version in {getattr(each.message, "original_sklearn_version", None) for each in raised} - {None}:
        logger.warning(
            f"{file} was saved by scikit-learn {version}, and may answer differently with this version."
        )
    return content


def _why_unreadable(name: str, file: Path, error: BaseException) -> str:
    lookup = error.__context__ or error  # pickle puts its own error in the place of Python's.
    if isinstance(lookup, AttributeError) and lookup.obj is sys.modules["__main__"]:
        return (
            f"{file} uses {lookup.name}, which was defined in the notebook or script that saved it, and is "
            f"not in the file. Copy the definition of {lookup.name}, with all that it uses, into a file such "
            f"as model_steps.py, and name that too: {name},model_steps.py"
        )
    return (
        f"{file} cannot be opened ({type(error).__name__}: {error}). It must come from joblib, pickle or "
        "skops, and needs the packages that it was saved with. If it uses a module of yours, run the command "
        "in that module's folder."
    )


def _parts(content: Any, key: str) -> Iterator[tuple[str, Any]]:
    """What a dict, tuple or list holds, at any depth, each under the nearest key."""
    if isinstance(content, Mapping) and not _CUT_OFF.search(key):
        for name, part in content.items():
            yield from _parts(part, str(name))
    elif isinstance(content, list | tuple):
        for part in content:
            yield from _parts(part, key)
    else:
        yield key, content


def _assembled(name: str, contents: Sequence[Any]) -> tuple[Any, Any]:
    """The one classifier with the steps and the cut-off beside it, and the label encoder of its numbers."""
    from sklearn.pipeline import make_pipeline

    parts = [part for content in contents for part in _parts(content, type(content).__name__)]
    match [(key, part) for key, part in parts if _is_classifier(part)]:
        case [(_, classifier)]:
            pass
        case []:
            raise ModelError(
                f"{name} holds a {listing([type(part).__name__ for part in contents])}, not a "
                "classifier. Name a vectorizer together with its classifier: sklearn:VECTORIZER,CLASSIFIER",
                option="model",
            )
        case several:
            raise ModelError(
                f"{name} holds several classifiers: {listing([key for key, _ in several])}. Save the one to "
                "test by itself, or combine them in a function and use python:module:function.",
                option="model",
            )
    beside = [part for _, part in parts if hasattr(part, "transform") and part is not classifier]
    steps = [part for part in beside if not hasattr(part, "classes_")]
    encoders = [part for part in beside if part not in steps]
    # A pipeline that starts from texts needs no copy of its vectorizer in front.
    is_whole = hasattr(classifier, "steps") and not hasattr(classifier, "n_features_in_")
    estimator = _with_cut_off(name, classifier, parts)
    if steps and not is_whole:
        steps.sort(key=lambda step: not hasattr(step, "build_analyzer"))
        estimator = make_pipeline(*steps, estimator)
    is_numbered = all(isinstance(each, Integral) for each in getattr(classifier, "classes_", [None]))
    return estimator, encoders[0] if is_numbered and len(encoders) == 1 else None


def _is_classifier(part: Any) -> bool:
    """A clustering step also predicts, but has no classes."""
    predicts = hasattr(part, "predict") or hasattr(part, "predict_proba")
    return predicts and (hasattr(part, "classes_") or not hasattr(part, "transform"))


def _with_cut_off(name: str, classifier: Any, parts: Sequence[tuple[str, Any]]) -> Any:
    """A number that is saved as a threshold is the probability from which the second class is answered."""
    from sklearn.model_selection import FixedThresholdClassifier

    found = [
        (key, part)
        for key, part in parts
        if _CUT_OFF.search(key) and part is not None and not hasattr(part, "fit")
    ]
    if not found:
        return classifier
    (key, cut_off), *more = found
    is_binary = len(getattr(classifier, "classes_", ())) == 2 and hasattr(classifier, "predict_proba")
    if more or not is_binary or not isinstance(cut_off, float) or not 0 < cut_off < 1:
        raise ModelError(
            f'{name} holds "{key}", and does not say how it is applied. Apply it in a function, and use '
            "python:module:function.",
            option="model",
        )
    logger.info(
        f'{name} holds "{key}", so it answers {classifier.classes_[1]} from a probability of {cut_off:g}.'
    )
    decided = FixedThresholdClassifier(classifier, threshold=cut_off, response_method="predict_proba")
    decided.estimator_ = classifier
    return decided
