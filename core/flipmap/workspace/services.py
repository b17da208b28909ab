"""The work behind the verbs. A service is a dataclass, and its fields are the other parts that it needs."""

import threading
from dataclasses import fields
from typing import Any, TypeVar, get_type_hints

from flipmap.jobs.locks import Locks
from flipmap.store.database import Store
from flipmap.store.layout import Layout
from flipmap.store.snapshots import Snapshots

Service = TypeVar("Service")


class Services:
    """One of each service for a workspace, made on first use from the types of its fields."""

    def __init__(self, layout: Layout, *given: object) -> None:
        parts = layout, Store(layout.folder), Snapshots(layout.datasets), Locks(layout.locks), *given
        self._made: dict[type, Any] = {type(part): part for part in parts}
        self._lock = threading.RLock()

    def __getitem__(self, kind: type[Service]) -> Service:
        with self._lock:
            if kind not in self._made:
                needs = [get_type_hints(kind)[f.name] for f in fields(kind) if f.init]  # type: ignore[arg-type]
                self._made[kind] = kind(*(self[need] for need in needs))
            service: Service = self._made[kind]
            return service
