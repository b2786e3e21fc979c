"""A digest of the code that a function would run in this process, which a patch may have made unlike its source."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import pickle
import sysconfig
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import jax
import numpy as np

_PACKAGE = str(Path(__file__).parents[1])
# Their versions vouch for what libraries do inside, so the walk stops at the first function of theirs.
_LIBRARIES = (sysconfig.get_path("stdlib"), str(Path(jax.__file__).parents[1]), "<frozen")
# A predictor's class leads to these, which never run inside a trace, and through them to state that changes.
_PLUMBING = tuple(str(Path(__file__).with_name(name)) for name in ("programs.py", "traces.py", "weights.py"))
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, Enum, Path, np.generic, np.dtype)


class _Use(NamedTuple):
    value: Any
    names: frozenset[str] = frozenset()  # That the using code mentions. Of a module or an object, only these count.


def _names_in(code: CodeType) -> frozenset[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return frozenset(code.co_names).union(*inner)


def _is_taken_on_trust(file: str) -> bool:
    return file in _PLUMBING if file.startswith(_PACKAGE) else file.startswith(_LIBRARIES)


def _uses_of_function(function: FunctionType) -> Iterator[_Use]:
    code = function.__code__
    if _is_taken_on_trust(code.co_filename):
        yield _Use(f"{function.__module__}.{code.co_qualname}")
        return
    yield _Use((code, function.__defaults__, function.__kwdefaults__))
    names = _names_in(code)
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # An empty cell.
            yield _Use(cell.cell_contents, names)
    for name in sorted(names & function.__globals__.keys()):
        yield _Use(function.__globals__[name], names)


def _uses_of_object(value: object, names: frozenset[str]) -> Iterator[_Use]:
    yield _Use(type(value))
    for name in sorted(names):
        attribute = inspect.getattr_static(value, name, None)
        if isinstance(attribute, FunctionType):
            attribute = MethodType(attribute, value)
        yield _Use(attribute, names)


def _members(kind: type) -> list[object]:
    """Methods and public constants. The rest is bookkeeping, which differs from one process to the next."""
    return [
        member
        for name, member in vars(kind).items()
        if not name.startswith("_") or (callable(member) and not name.startswith("__annotate"))
    ]


def _parts(value: Any, names: frozenset[str]) -> Iterator[bytes | _Use]:
    """What a value says by itself, and the values that it uses."""
    match value:
        case _ if isinstance(value, _PLAIN):
            yield repr(value).encode()
        case jax.core.Tracer():  # Left over from an earlier trace. It has no value that could enter this one.
            yield repr(value.aval).encode()
        case np.ndarray() | jax.Array():
            yield pickle.dumps(value)
        case tuple() | list():
            yield from (_Use(item, names) for item in (len(value), *value))
        case dict():
            yield _Use(list(value.items()), names)
        case set() | frozenset():
            yield _Use(sorted(value, key=repr), names)
        case CodeType():
            yield _Use((value.co_code, value.co_names, value.co_consts))
        case FunctionType():
            yield from _uses_of_function(value)
        case MethodType(__func__=FunctionType() as function):
            yield from (_Use(function), _Use(value.__self__, _names_in(function.__code__)))
        case functools.partial():
            yield _Use((value.func, value.args, value.keywords))
        case staticmethod() | classmethod():
            yield _Use(value.__func__)
        case property():
            yield _Use(value.fget)
        case ModuleType():
            yield _Use([vars(value)[name] for name in sorted(names & vars(value).keys())], names)
        case type():
            yield _Use((value.__qualname__, value.__bases__, _members(value)))
        case _ if dataclasses.is_dataclass(value):
            yield from _uses_of_object(value, frozenset(field.name for field in dataclasses.fields(value)))
        case _ if callable(value) and not type(value).__module__.startswith("sphere_normals."):
            # One without a name, such as a mock, gives its address, and so matches nothing.
            yield _Use(getattr(value, "__name__", None) or repr(value))
        case _:
            yield from _uses_of_object(value, names)
    if callable(value) and not isinstance(value, type) and hasattr(value, "__wrapped__"):
        yield _Use(value.__wrapped__)


def live_digest(*roots: object) -> bytes:
    """Covers the functions, classes and constants that `roots` reach by name, down to the libraries' surface."""
    digest = hashlib.sha256()
    pending = [_Use(roots)]
    seen: dict[tuple[int, frozenset[str]], tuple[int, object]] = {}  # It holds each value, so that no id is reused.
    while pending:
        value, names = pending.pop()
        if not isinstance(value, (*_PLAIN, tuple)):  # Whether equal constants are one object is up to Python.
            key = id(value), frozenset() if isinstance(value, FunctionType | type) else names
            if key in seen:
                digest.update(f"as number {seen[key][0]};".encode())
                continue
            seen[key] = len(seen), value
        for part in _parts(value, names):
            if isinstance(part, _Use):
                pending.append(part)
            else:
                digest.update(part + b";")
    return digest.digest()
