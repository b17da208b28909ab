"""Frozen records, from the plain values that JSON or a query gives."""

import functools
from dataclasses import is_dataclass
from typing import Any, TypeVar, get_args, get_type_hints

Record = TypeVar("Record")
_field_types: Any = functools.cache(get_type_hints)


def as_record(kind: type[Record], values: dict[str, Any]) -> Record:
    """Values that are no field are left out. No type is enforced, so that whatever was stored opens."""
    types = _field_types(kind)
    return kind(**{name: _value(types[name], value) for name, value in values.items() if name in types})


def _value(kind: Any, value: Any) -> Any:
    """A list becomes a tuple, unless it is declared otherwise, and a dict becomes its record."""
    if isinstance(value, list) and kind not in (Any, list[str]):
        return tuple(_value(kind, part) for part in value)
    records: list[Any] = [*filter(is_dataclass, [kind, *get_args(kind)])]
    return as_record(records[0], value) if records and isinstance(value, dict) else value
