"""A digest of each piece of code and data that a function can reach in memory.

The walk follows the user's own functions, classes and modules. Of a library's objects it reads only those
that hold a model's parameters as plain data: the rest are connections, loggers and the like.
"""

import functools
import marshal
import os
import re
import sys
import sysconfig
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib")),
    str(Path(__file__).parents[1]),
)
_KEYS_FOLLOWED = 32
_DEEPEST = 40
_SIMPLE = (int, float, str, list, set, dict)


class Reachable:
    """`code` and `data` hold digests by the path that leads to them. Nothing under `skipped` is read."""

    def __init__(self, root: object, package: str = "", skipped: Collection[str] = ()) -> None:
        """`package` counts as the user's own, even if it is installed."""
        self.code: dict[str, int] = {}
        self.data: dict[str, int] = {}
        self.sources: set[str] = set()
        self.variables: set[str] = set()
        """The environment variables that the code names."""
        self._package, self._skipped = package, skipped
        self._seen: dict[object, object] = {}
        self._visit("", root, (), 0)

    def _visit(self, path: str, value: Any, names: Collection[str], depth: int) -> None:
        """`names` are those that the nearest function uses: nothing else of a module can matter to it."""
        if path in self._skipped or depth > _DEEPEST:
            return
        with suppress(Exception):  # An object that cannot be read is left to the fixed texts.
            self._read(path, value, names, depth)

    def _read(self, path: str, value: Any, names: Collection[str], depth: int) -> None:
        if isinstance(value, defaultdict):  # Looking a word up adds it.
            value = {key: part for key, part in value.items() if not isinstance(part, _SIMPLE) or part}
        is_small_dict = isinstance(value, dict) and len(value) <= _KEYS_FOLLOWED
        if not is_small_dict and (plain := _plain(value)) is not None:
            self.data[path] = zlib.crc32(plain)
            return
        key = (id(value), tuple(names)) if isinstance(value, ModuleType) else id(value)
        if key in self._seen:
            return
        self._seen[key] = value  # Kept, so that no other object takes its id.
        parts = self._parts(value, names)
        if isinstance(value, FunctionType) and self._is_own(value.__globals__.get("__name__")):
            names = self._read_code(path, value.__code__)
            parts = _used_by(value, names)
        for name, part in parts:
            self._visit(f"{path}/{name}", part, names, depth + 1)

    def _read_code(self, path: str, code: CodeType) -> list[str]:
        blocks = list(_blocks(code))
        constants = [c for block in blocks for c in block.co_consts if not isinstance(c, CodeType)]
        names = sorted({name for block in blocks for name in block.co_names})
        self.code[path] = zlib.crc32(marshal.dumps(([b.co_code for b in blocks], constants, names), 2))
        self.variables.update(c for c in constants if isinstance(c, str) and c.isupper() and c in os.environ)
        return names

    def _parts(self, value: Any, names: Collection[str]) -> Iterable[tuple[object, Any]]:
        match value:
            case dict():
                return [
                    (key if isinstance(key, str | int) else n, v) for n, (key, v) in enumerate(value.items())
                ]
            case list() | tuple():
                return enumerate(list(value))
            case MethodType():
                return enumerate([value.__func__, value.__self__])
            case functools.partial():
                return enumerate([value.func, value.args, value.keywords])
            case property():
                return enumerate([value.fget])
            case ModuleType():
                own = vars(value) if self._is_own(value.__name__) else {}
                return [(name, own[name]) for name in names if name in own]
            case type():
                classes = [base for base in reversed(value.__mro__) if self._is_own(base.__module__)]
                return {name: part for base in classes for name, part in vars(base).items()}.items()
        attributes = dict(getattr(value, "__dict__", {}))
        if self._is_own(type(value).__module__):
            if _is_network(value):  # Its hooks and modes change as it is used.
                attributes = {k: v for k, v in attributes.items() if k[0] != "_"} | value.state_dict()
            slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
            return [*(attributes | slots).items(), ("__class__", type(value))]
        if isinstance(value, SimpleNamespace) or hasattr(type(value), "get_params"):
            return [(name, part) for name, part in attributes.items() if not name.startswith("_")]
        if isinstance(value, staticmethod | classmethod):
            return enumerate([value.__func__])
        if _is_network(value):
            return list(value.state_dict().items())
        return [
            (name, part) for name, part in attributes.items() if name == "__wrapped__" or _is_network(part)
        ]

    def _is_own(self, module: str | None) -> bool:
        file = vars(sys.modules[module]).get("__file__") if module in sys.modules else None
        if not file:
            return module == "__main__" or module not in sys.modules
        if is_library(file) and str(module).partition(".")[0] != self._package:
            return False
        if module != "__main__":  # A script is edited for many reasons, and its code is read from memory.
            self.sources.add(file)
        return True


def is_library(file: str) -> bool:
    return file.startswith(_LIBRARIES) or "site-packages" in file or "dist-packages" in file


def _is_network(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)


def _used_by(function: FunctionType, names: Collection[str]) -> Iterator[tuple[object, Any]]:
    yield from enumerate([function.__defaults__, function.__kwdefaults__, vars(function)])
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            yield name, cell.cell_contents
        except ValueError:  # Not assigned yet.
            continue
    for name in names:
        if name in function.__globals__:
            yield name, function.__globals__[name]
        elif name in sys.modules:  # Imported inside the function.
            yield name, sys.modules[name]


def _plain(value: Any) -> bytes | None:
    """The bytes of a value that holds data alone."""
    if isinstance(value, PurePath | re.Pattern):
        value = getattr(value, "pattern", None) or str(value)
    elif type(value).__module__.startswith("pandas") and hasattr(value, "to_csv"):
        value = value.to_csv()
    elif "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        value = value.detach().sum(-1).double().cpu().numpy().tobytes()  # Far quicker than every weight.
    elif isinstance(value, np.ndarray):
        value = value.tolist() if value.dtype.hasobject else value.tobytes()
    elif isinstance(value, dict):
        value = dict(value)
    try:
        return marshal.dumps(value, 2)  # Later versions depend on which objects happen to be shared.
    except (ValueError, TypeError, BufferError):
        return None
