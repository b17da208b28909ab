"""Work spread over Ray actors. Each holds its own models, and only the caller writes anything down."""

import logging
import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from flipmap.errors import FlipmapError, ModelError, UsageError
from flipmap.models.classifier import Classifier

try:
    import ray
except ImportError:
    raise UsageError("--ray needs Ray. Install it with: pip install 'flipmap[ray]'") from None

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_TRIES = 3
_CORES_PER_WORKER = 4


class _Worker:
    def __init__(self, work: bytes, paths: list[str], threads: int) -> None:
        self._packed = work
        self._work: Callable[[Any], Any] | None = None
        # A `python:` model lives in a module that the caller could import.
        sys.path += [path for path in paths if path not in sys.path]
        os.environ["OMP_NUM_THREADS"] = str(threads)

    def run(self, chunk: Any) -> Any:
        try:
            self._work = self._work or ray.cloudpickle.loads(self._packed)
            return self._work(chunk)
        except FlipmapError as error:
            return error  # Raised here, it would reach the user wrapped in a traceback.


def spread(
    work: Callable[[Chunk], Result], chunks: Sequence[Chunk], address: str, workers: int | None
) -> Iterator[tuple[int, Result]]:
    """Each chunk's position and result, as they finish. The chunk of a worker that dies is done again."""
    _connect(address, workers)
    actors = _start(work, workers, len(chunks))
    idle, waiting = list(actors), deque(range(len(chunks)))
    running: dict[Any, tuple[Any, int]] = {}
    deaths: Counter[int] = Counter()
    try:
        while waiting or running:
            while waiting and idle:
                actor, position = idle.pop(), waiting.popleft()
                running[actor.run.remote(chunks[position])] = actor, position
            [finished], _ = ray.wait(list(running))
            actor, position = running.pop(finished)
            idle.append(actor)
            try:
                result = ray.get(finished)
            except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
                deaths[position] += 1
                if deaths[position] == _TRIES:
                    raise ModelError(
                        f"Workers died {_TRIES} times on the same rows, most likely for lack of memory. "
                        "Repeat the command with fewer --workers: finished rows are kept."
                    ) from error
                waiting.appendleft(position)
                continue
            if isinstance(result, FlipmapError):
                raise result
            yield position, result
    finally:
        for actor in actors:
            ray.kill(actor)


def _connect(address: str, workers: int | None) -> None:
    if ray.is_initialized():
        return
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address == "local":
        options |= {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
        options["num_cpus"] = max(workers or 2, os.cpu_count() or 1)
    try:
        ray.init(address, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(
            f"No Ray cluster answers at {address} ({error}). Check it with `ray status`, or use --ray local."
        ) from error


def _start(work: Callable[[Any], Any], workers: int | None, chunks: int) -> list[Any]:
    """One actor for each GPU, or else for every few cores."""
    resources = ray.cluster_resources()
    gpus, cores = int(resources.get("GPU", 0)), int(resources.get("CPU", 1))
    count = workers or gpus or max(cores // _CORES_PER_WORKER, min(cores, 2))
    ray.util.register_serializer(Classifier, serializer=_describe, deserializer=_load)
    packed = ray.cloudpickle.dumps(work)
    # Actors get this process's settings; a key is not among them, and travels inside `work`.
    settings = {k: v for k, v in os.environ.items() if k.startswith("FLIPMAP_") and not k.endswith("_KEY")}
    kind = ray.remote(_Worker).options(
        num_cpus=min(1, cores / count),
        num_gpus=1 / -(-count // gpus) if gpus else 0,
        max_restarts=-1,
        scheduling_strategy="SPREAD",
        runtime_env={"env_vars": settings},
    )
    threads = max(1, cores // count)
    return [kind.remote(packed, [str(Path.cwd()), *sys.path], threads) for _ in range(min(count, chunks))]


def _describe(classifier: Classifier) -> tuple[Any, ...]:
    """A transformer travels as its name. Other models are small, and travel whole."""
    if not classifier.is_neural:
        return classifier.name, classifier.labels, classifier.identity, classifier.model
    folder = Path(classifier.name).expanduser()
    name = str(folder.resolve()) if folder.exists() else classifier.name
    return name, classifier.labels, classifier.identity, None


def _load(description: tuple[Any, ...]) -> Classifier:
    from flipmap.models.loading import load_classifier

    name, labels, identity, model = description
    classifier = load_classifier(name) if model is None else Classifier(model, name)
    if classifier.identity != identity:
        raise ModelError(f"A worker has another revision of {name}. Give every node the same one.")
    return classifier.renamed(labels)
