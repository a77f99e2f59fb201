"""Looking inside a learner: for the cache's key, and for models that were fitted beforehand.

Pickles name a function or class without saying what it does, so an edited one would pass for the
old. Here the caller's own code counts with everything it refers to, and installed code by version.
"""

import dis
import importlib
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial, partialmethod
from itertools import islice, pairwise
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from geinfer.errors import InputError

_LOGGING = ("append", "extend", "write")
_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME")
# Ways to read what is neither in the code nor in a variable that the code names.
_OUTSIDE = re.compile(
    r"environ|getenv|argv|globals|eval|exec|input|__import__|import_module|connect|urlopen"
    r"|read(_\w+|lines?)?|(safe_)?load(_\w+|txt)?|genfromtxt|from_?file|from_pretrained"
)
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_REFITS = {"fit", "fit_transform", "fit_predict", "fit_resample"}
_USES = {"predict", "predict_proba", "decision_function", "transform", "partial_fit"}
# Longer containers hold data, not models.
_MOST_ITEMS = 1_000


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
    if isinstance(thing, FunctionType):
        if not _is_own(thing):
            return [_version(thing.__module__ or ""), _closure(thing)]
        defaults = [thing.__defaults__, thing.__kwdefaults__]
        return [thing.__code__, defaults, vars(thing), _inputs_of(thing)]
    module = thing.__module__ if isinstance(thing, type) else thing.__name__
    if _is_installed_module(module):
        return _version(module)
    if isinstance(thing, type):
        return [thing.__bases__, _class_contents(thing)]
    return [{name: value for name, value in vars(thing).items() if not name.startswith("__")}]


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
    return _without_logs(contents, [step for method in methods for step in _steps(method)])


def _inputs_of(function: FunctionType) -> dict[str, object]:
    """Everything that the function's result can depend on, besides its arguments."""
    steps = _steps(function)
    names = {step.argval for step in steps if step.opname in (*_GLOBAL, *_ATTRIBUTE, "IMPORT_FROM")}
    found = _variables(function)
    for name in sorted(names):
        if _OUTSIDE.fullmatch(name) or (name == "open" and "write" not in names):
            raise ValueError(f"{function.__name__} takes outside input through {name}")
    for step in steps:
        if step.opname == "IMPORT_NAME":
            found[f"import {step.argval}"] = importlib.import_module(step.argval)
    return _without_logs(found, steps)


def _variables(function: FunctionType) -> dict[str, object]:
    """The globals and enclosed variables that a function names."""
    read = {step.argval for step in _steps(function) if step.opname in _GLOBAL}
    found = {name: function.__globals__[name] for name in read if name in function.__globals__}
    return found | _closure(function)


def _closure(function: FunctionType) -> dict[str, object]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not yet assigned.
            found[name] = cell.cell_contents
    return found


def _without_logs(values: dict[str, object], steps: list[dis.Instruction]) -> dict[str, object]:
    """Leave out the counters and logs, which the code adds to and never otherwise reads."""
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
    return {k: each for k, each in values.items() if k not in logged - read or callable(each)}


def _steps(function: FunctionType | CodeType) -> list[dis.Instruction]:
    """The instructions of a function, and of the functions defined in it."""
    code = function if isinstance(function, CodeType) else function.__code__
    inner = [step for each in code.co_consts if isinstance(each, CodeType) for step in _steps(each)]
    return [*dis.get_instructions(code), *inner]


def _version(name: str) -> list[object]:
    """An installed module's version, or else when its package was installed."""
    package = sys.modules.get(name.partition(".")[0])
    version, file = getattr(package, "__version__", None), getattr(package, "__file__", None)
    if version is None and file is not None and Path(file).exists():
        version = Path(file).stat().st_mtime_ns
    return [name, str(version)]


def _is_own(function: FunctionType) -> bool:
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


def fitted_models(thing: Any, seen: dict[int, object]) -> Iterator[str]:
    """The kinds of the fitted models that a learner holds. A frozen predictor is refused."""
    if id(thing) in seen or isinstance(thing, type | ModuleType):
        return
    seen[id(thing)] = thing
    if type(thing).__name__ == "FrozenEstimator" and hasattr(thing, "predict"):
        raise InputError(
            "The learner holds a FrozenEstimator, which no split refits, so it would be tested on "
            "any of these rows that it was fitted to. Pass the model without FrozenEstimator. If "
            "it was fitted to other data, score its predictions with estimate(), or use them as X."
        )
    if _is_fitted(thing):
        yield type(thing).__name__
        return
    for part in _parts(thing):
        if isinstance(thing, FunctionType) and _accumulates(part):
            yield type(part).__name__
        else:
            yield from fitted_models(part, seen)


def _is_fitted(thing: Any) -> bool:
    if not hasattr(type(thing), "fit"):
        return False
    if any(name[-1] == "_" and name[0] != "_" for name in getattr(thing, "__dict__", ())):
        return True
    # scikit-learn's own answer is also yes for a step that has nothing to learn.
    asks = getattr(type(thing), "__sklearn_is_fitted__", None)
    with suppress(Exception):
        return asks is not None and not asks.__module__.startswith("sklearn.") and asks(thing)
    return False


def _accumulates(model: Any) -> bool:
    """Whether one object that is shared between the fits remembers each of them."""
    if isinstance(model, type) or not hasattr(type(model), "get_params"):
        return False
    return any(name.endswith("warm_start") and on for name, on in model.get_params().items())


def _parts(thing: Any) -> list[object]:
    if isinstance(thing, FunctionType):
        return _kept_as_they_are(thing) if _is_own(thing) else []
    if isinstance(thing, MethodType):
        return [thing.__self__, thing.__func__]
    if isinstance(thing, partial):
        given = [*thing.args, *thing.keywords.values()]
        refits = isinstance(thing.func, FunctionType) and _names(thing.func) & {*_REFITS, "clone"}
        return [thing.func, *([] if refits else given)]
    if isinstance(thing, Mapping | list | tuple):
        return list(islice(thing.values() if isinstance(thing, dict) else thing, _MOST_ITEMS))
    if hasattr(type(thing), "fit") or callable(thing):
        methods = [each for each in vars(type(thing)).values() if inspect.isfunction(each)]
        return [*getattr(thing, "__dict__", {}).values(), *methods]
    return []


def _kept_as_they_are(function: FunctionType) -> list[object]:
    """What a function refers to, less the models that it fits again or clones."""
    calls: dict[object, set[object]] = {}
    for step, following in pairwise(_steps(function)):
        if following.opname in _ATTRIBUTE:
            calls.setdefault(step.argval, set()).add(following.argval)
    names = _names(function)
    defaults = {k: each.default for k, each in inspect.signature(function).parameters.items()}

    def refitted(name: str, value: object) -> bool:
        own = calls.get(name, set())
        if _accumulates(value):
            return bool(names & {"clone", "deepcopy"}) and not own & _REFITS
        # One that is only passed on may be a step of a pipeline that the function fits.
        return bool(own & _REFITS or (not own & _USES and names & {*_REFITS, "clone"}))

    return [
        value
        for name, value in (_variables(function) | defaults).items()
        if isinstance(value, FunctionType | MethodType | partial) or not refitted(name, value)
    ]


def _names(function: FunctionType) -> set[str]:
    return {step.argval for step in _steps(function) if isinstance(step.argval, str)}
