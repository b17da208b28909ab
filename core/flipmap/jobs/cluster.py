"""Work spread over Ray actors. Each holds its own models, and only the caller writes anything down."""

import functools
import logging
import math
import os
import socket
import sys
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from flipmap.errors import OPTION, FlipmapError, ModelError, UsageError
from flipmap.models.classifier import Classifier
from flipmap.models.deferred import DeferredClassifier
from flipmap.models.kinds import KINDS, prefix_of, reference
from flipmap.models.loading import load_classifier
from flipmap.models.memory import memory_advice

try:
    import ray
except ImportError:
    raise UsageError(f"{OPTION.ray} needs Ray. Install it with: pip install ray") from None

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_RETRIES = 3
_CLIENT_PORT = 10001
_CORES_PER_WORKER = 4
_LOOPBACK = "127.0.0.1"
_LOCAL_SETTINGS = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
_NO_PORT = -1
"""Even with no dashboard, Ray starts its server, which asks the cloud providers' metadata addresses where it
is running. With a port that cannot be bound, Ray goes on without it."""
_starting = threading.Lock()


class _Worker:
    def __init__(self, threads: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)
        self._loaded: dict[str, Callable[[Any], Any]] = {}

    def ready(self) -> None:
        """Answers once the cluster has found room for this actor."""

    def run(self, token: str, parcel: tuple[bytes, list[str], dict[str, str]], chunk: Any) -> Any:
        try:
            if token not in self._loaded:
                work, paths, settings = parcel
                # A `python:` model lives in a module that the caller could import.
                sys.path += [path for path in paths if path not in sys.path]
                os.environ.update(settings)
                self._loaded = {token: ray.cloudpickle.loads(work)}
            with memory_advice("A worker"):
                return self._loaded[token](chunk)
        except FlipmapError as error:
            return error  # Raised here, it would reach the user wrapped in a traceback.


def actors_at(address: str, workers: int | None) -> list[Any]:
    """The cluster's workers, started on first use."""
    with _starting:
        if not ray.is_initialized():
            _connect(address, workers)
        return _actors(ray.get_runtime_context().get_job_id(), workers)


def spread(
    work: Callable[[Chunk], Result], chunks: Iterable[Chunk], address: str, workers: int | None
) -> Iterator[tuple[int, Result]]:
    """Each chunk's position and result, as they finish. The chunk of a worker that dies is redone."""
    actors = actors_at(address, workers)
    # A key is not among the settings: it travels inside the work that needs it.
    settings = {k: v for k, v in os.environ.items() if k.startswith("FLIPMAP_") and not k.endswith("_KEY")}
    if settings.get("FLIPMAP_DEVICE", "").startswith("cuda:"):
        settings["FLIPMAP_DEVICE"] = "cuda"  # Ray shows each worker its own GPU alone, as the first.
    parcel = ray.put((ray.cloudpickle.dumps(work), [str(Path.cwd()), *sys.path], settings))
    token, waiting = uuid.uuid4().hex, enumerate(chunks)
    following = next(waiting, None)
    running: dict[Any, tuple[Any, int | None]] = {actor.ready.remote(): (actor, None) for actor in actors}
    while following or any(number is not None for _, number in running.values()):
        [finished], _ = ray.wait(list(running))
        actor, position = running.pop(finished)
        result = _result(finished)
        if position is not None:  # Saved before the worker goes on, so that a kill costs one chunk of each.
            yield position, result
        if following:
            running[actor.run.remote(token, parcel, following[1])] = actor, following[0]
            following = next(waiting, None)


def _result(finished: Any) -> Any:
    try:
        result = ray.get(finished)
    except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
        raise ModelError(
            "Workers keep dying on the same rows, most likely for lack of memory. "
            f"Repeat the command with fewer {OPTION.workers}: finished rows are kept."
        ) from error
    if isinstance(result, FlipmapError):
        raise result
    return result


def _connect(address: str, workers: int | None) -> None:
    _actors.cache_clear()
    start = functools.partial(ray.init, address, logging_level=logging.CRITICAL, log_to_driver=False)
    try:
        if address == "local":
            with _on_loopback():
                cores = max(workers or 2, os.cpu_count() or 1)
                start(num_cpus=cores, include_dashboard=False, dashboard_port=_NO_PORT)
            return
        if address != "auto":  # Ray itself would go on knocking for minutes.
            where = urlsplit(address if "//" in address else f"//{address}")
            socket.create_connection((where.hostname, where.port or _CLIENT_PORT), timeout=5).close()
        start()
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(
            f"No Ray cluster answers at {address} ({error}). Check it with `ray status`, "
            f"or use {OPTION.ray} local."
        ) from error


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Left to itself, Ray listens on every interface.

    Its processes read the variable that forbids that, but this one read it when Ray was imported.
    """
    variables, find_address = dict(os.environ), ray.util.get_node_ip_address
    os.environ.update(_LOCAL_SETTINGS)
    ray.util.get_node_ip_address = lambda address=None: _LOOPBACK
    try:
        yield
    finally:
        ray.util.get_node_ip_address = find_address
        for name in _LOCAL_SETTINGS.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
    if ray.nodes()[0]["NodeManagerAddress"] != _LOOPBACK:
        ray.shutdown()
        raise UsageError(f"This version of Ray would listen on the network. Leave out {OPTION.ray} local.")


@functools.cache
def _actors(ray_job: str, workers: int | None) -> list[Any]:
    """One for each GPU, or else for every few cores. They keep their models until this process ends."""
    for sent in (Classifier, DeferredClassifier):
        ray.util.register_serializer(sent, serializer=_describe, deserializer=_load)
    resources = ray.cluster_resources()
    gpus, cores = int(resources.get("GPU", 0)), int(resources.get("CPU", 1))
    count = workers or gpus or max(cores // _CORES_PER_WORKER, min(cores, 2))
    kind = ray.remote(_Worker).options(
        num_cpus=min(1, cores / count),
        num_gpus=1 / math.ceil(count / gpus) if gpus else 0,
        max_restarts=-1,
        max_task_retries=_RETRIES,
        scheduling_strategy="SPREAD",
    )
    return [kind.remote(max(1, cores // count)) for _ in range(count)]


def _describe(classifier: Classifier) -> tuple[Any, ...]:
    """A large model travels as its name, and a small one whole."""
    name = reference(classifier)
    if (kind := KINDS.get(prefix_of(name))) and kind.is_large:
        return name, classifier.labels, classifier.identity, None
    return classifier.name, classifier.labels, classifier.identity, classifier.model


def _load(description: tuple[Any, ...]) -> Classifier:
    name, labels, identity, model = description
    classifier = load_classifier(name, data_labels=labels) if model is None else Classifier(model, name)
    if classifier.identity != identity:
        raise ModelError(f"A worker has another revision of {name}. Give every node the same one.")
    return classifier.renamed(labels)
