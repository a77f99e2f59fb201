"""A digest that changes when a learner or its data does.

Pickles name a function or class without saying what it does, so an edited one would pass for the
old. Here the caller's own code counts with everything it refers to, and installed code by version.
"""

import dis
import importlib
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partialmethod
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

_LOGGING = ("append", "extend", "write")
_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME")
# Ways to read what is neither in the code nor in a variable that the code names.
_OUTSIDE = re.compile(
    r"environ|getenv|argv|globals|eval|exec|input|__import__|import_module|connect|urlopen"
    r"|read(_\w+|lines?)?|(safe_)?load(_\w+|txt)?|genfromtxt|from_?file|from_pretrained"
)
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def fingerprint(*things: object) -> str:
    """A hexadecimal digest. Raises an error for anything that it can't be shown to cover."""
    return str(_Hasher().hash(things))


class _Hasher(NumpyHasher):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(hash_name="sha1")
        self._described: dict[int, object] = {}

    def save(self, thing: Any) -> None:
        wraps = callable(thing) and not isinstance(thing, FunctionType | type)
        if wraps and _is_installed_module(type(thing).__module__):
            # Compiled and memoised functions pickle by name too.
            thing = getattr(thing, "__dict__", {}).get("__wrapped__", thing)
        if isinstance(thing, FunctionType | type | ModuleType):
            again = id(thing) in self._described
            self._described[id(thing)] = thing
            thing = [thing.__name__, None if again else _contents(thing)]
        elif isinstance(thing, CodeType):
            thing = [thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames]
        elif isinstance(thing, frozenset):
            thing = sorted(map(repr, thing))
        super().save(thing)


def _contents(thing: FunctionType | type | ModuleType) -> list[object]:
    if isinstance(thing, ModuleType):
        if _is_installed_module(thing.__name__):
            return _module_contents(thing.__name__)
        return [{name: value for name, value in vars(thing).items() if not name.startswith("__")}]
    if isinstance(thing, type):
        if _is_installed_module(thing.__module__):
            return _module_contents(thing.__module__)
        return [thing.__bases__, _class_contents(thing)]
    if is_own(thing):
        defaults = [thing.__defaults__, thing.__kwdefaults__]
        return [thing.__code__, defaults, vars(thing), _inputs_of(thing)]
    return [_module_contents(thing.__module__ or ""), _closure(thing)]


def _class_contents(kind: type) -> dict[str, object]:
    contents = {}
    for name, member in vars(kind).items():
        # Static methods, properties and their like each hold a function.
        held = (getattr(member, each, None) for each in ("__func__", "fget", "fn", "__wrapped__"))
        inner = next((each for each in held if each is not None), member)
        inner = member if isinstance(member, FunctionType | type) else inner
        if isinstance(member, cached_property | partialmethod):
            inner = [member.func, getattr(member, "args", ()), getattr(member, "keywords", {})]
        # What libraries add to a class is either a descriptor or has a name of theirs.
        added = name.startswith(("__", "_abc", "_sklearn")) or (
            hasattr(type(inner), "__get__") and _is_installed_module(type(inner).__module__)
        )
        if isinstance(inner, FunctionType) or not added:
            contents[name] = inner
    methods = [each for each in contents.values() if isinstance(each, FunctionType)]
    logs = _only_logged_to([step for method in methods for step in instructions(method.__code__)])
    return {name: each for name, each in contents.items() if name not in logs or callable(each)}


def _inputs_of(function: FunctionType) -> dict[str, object]:
    """Everything that the function's result can depend on, besides its arguments."""
    steps = list(instructions(function.__code__))
    names = {step.argval for step in steps if step.opname in (*_GLOBAL, *_ATTRIBUTE, "IMPORT_FROM")}
    found = variables_of(function)
    for name in sorted(names):
        if _OUTSIDE.fullmatch(name) or (name == "open" and "write" not in names):
            raise ValueError(f"{function.__name__} reads from outside itself, with {name}")
    for step in steps:
        if step.opname == "IMPORT_NAME":
            found[f"import {step.argval}"] = importlib.import_module(step.argval)
    logs = _only_logged_to(steps)
    return {name: value for name, value in found.items() if name not in logs or callable(value)}


def variables_of(function: FunctionType) -> dict[str, object]:
    """The globals and enclosed variables that a function names."""
    read = {step.argval for step in instructions(function.__code__) if step.opname in _GLOBAL}
    found = {name: function.__globals__[name] for name in read if name in function.__globals__}
    return found | _closure(function)


def _closure(function: FunctionType) -> dict[str, object]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not yet assigned.
            found[name] = cell.cell_contents
    return found


def _only_logged_to(steps: list[dis.Instruction]) -> set[str]:
    """The counters and logs: names that the code adds to, and never reads for any other end."""
    logged, read = set[str](), set[str]()
    for at, step in enumerate(steps):
        if step.opname not in (*_GLOBAL, *_ATTRIBUTE, "LOAD_DEREF"):
            continue
        after = steps[at + 1 : at + 4]
        appends = after[0].opname in _ATTRIBUTE and after[0].argval in _LOGGING
        counts = (
            len(after) == 3
            and after[1].argrepr == "+="
            and after[2].opname.startswith("STORE")
            and after[2].argval == step.argval
        )
        (logged if appends or counts else read).add(step.argval)
    return logged - read


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """The steps of the code, and of the functions defined in it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions(constant)


def _module_contents(name: str) -> list[object]:
    """An installed module's version, or else when its package was installed."""
    package = sys.modules.get(name.partition(".")[0])
    version, file = getattr(package, "__version__", None), getattr(package, "__file__", None)
    if version is None and file is not None and Path(file).exists():
        version = Path(file).stat().st_mtime_ns
    return [name, str(version)]


def is_own(function: FunctionType) -> bool:
    """Whether the function is the caller's own code, and not an installed package's."""
    return not _is_installed(function.__code__.co_filename)


def _is_installed_module(name: str) -> bool:
    if name.partition(".")[0] in sys.stdlib_module_names and name != "__main__":
        return True
    file = getattr(sys.modules.get(name), "__file__", None)
    return name != "__main__" and file is not None and _is_installed(file)


def _is_installed(file: str) -> bool:
    path = Path(file)
    in_library = not _LIBRARY_FOLDERS.isdisjoint(path.parts) or file.startswith("<frozen")
    return in_library or path.is_relative_to(sysconfig.get_path("stdlib"))
