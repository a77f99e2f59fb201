"""Turning what the user passed as `metric` into a `Metric`."""

import ast
import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, TypeAlias, get_args

from geinfer.errors import InputError
from geinfer.options import Average, check_choice
from geinfer.stats import metrics
from geinfer.stats.metrics import custom
from geinfer.stats.metrics.base import Metric
from geinfer.stats.metrics.conventions import is_scorer, scorer_parts
from geinfer.stats.metrics.names import NAMES, parameter_examples

MetricLike: TypeAlias = str | Metric | Callable[..., Any]


METRIC_OPTION_NAMES = ("average", "bounds", "higher_is_better")
"""The keywords of `resolve_metric`."""

_CLASSES = {
    vars(each)["name"]: each
    for module in pkgutil.iter_modules(metrics.__path__, f"{metrics.__name__}.")
    if module.name != __name__
    for each in vars(importlib.import_module(module.name)).values()
    if isinstance(each, type) and issubclass(each, Metric) and vars(each).get("name")
}
METRICS: dict[str, type[Metric]] = {name: _CLASSES[name] for name in NAMES}
_ALIASES = {
    f"{prefix}{alias}{suffix}": metric
    for name, metric in METRICS.items()
    for alias in (name, *NAMES[name].aliases.split())
    for prefix in ("", "neg_")
    for suffix in ("", "_score", "_loss", "_score_loss")
}
_AVERAGE_SUFFIXES: dict[str, Average] = {
    "_ovr_weighted": "weighted",
    "_weighted": "weighted",
    "_macro": "macro",
    "_ovr": "macro",
}


def resolve_metric(
    metric: MetricLike,
    *,
    average: Average | None = None,
    bounds: tuple[float, float] | None = None,
    higher_is_better: bool | None = None,
) -> Metric:
    """A metric from a name such as ``"huber(delta=2)"``, an object or a function."""
    resolved = _as_metric(metric)
    if average is not None:
        if resolved.average not in (None, average):
            raise InputError(f"The metric {metric!r} contradicts average={average!r}.")
        resolved = resolved.averaged(average)
    if not resolved.built_in:
        return resolved.with_defaults(bounds=bounds, higher_is_better=higher_is_better)
    given = {
        "bounds": None if bounds is None else tuple(bounds),
        "higher_is_better": higher_is_better,
    }
    for key, value in given.items():
        if value is not None and value != getattr(resolved, key):
            why = "has its own"
            if key != "bounds" and resolved.ideal is not None:
                why = f"is best at {resolved.ideal:g}, and has no direction"
            raise InputError(
                f"{key}= is for metric='mean' and your own functions; {resolved.name} {why}."
            )
    return resolved


def _as_metric(metric: MetricLike) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if isinstance(metric, str):
        return _parsed(metric)
    if isinstance(metric, type) and issubclass(metric, Metric):
        return _parsed(metric.name)
    if not callable(metric):
        raise InputError(f"metric must be a name, a Metric or a function; got {metric!r}.")
    if is_scorer(metric):
        return _built_in_scorer(metric) or custom.SetMetric(metric)
    return _built_in(metric) or custom.UserFunction(metric)


def _built_in(function: Callable[..., Any]) -> Metric | None:
    name = getattr(function, "__name__", "")
    known = str(getattr(function, "__module__", "")).startswith("sklearn.") and name in _ALIASES
    return _parsed(name) if known else None


def _built_in_scorer(scorer: Any) -> Metric | None:
    """The built-in metric that is the same as a scikit-learn scorer, if there is one."""
    function, keywords, needs, _ = scorer_parts(scorer)
    metric = _built_in(function)
    if metric is None or needs not in metric.need.roles:
        return None
    average = keywords.pop("average", None if "multi_class" not in keywords else "macro")
    if any(pair not in (("pos_label", None), ("multi_class", "ovr")) for pair in keywords.items()):
        return None
    if metric.takes_average and average in get_args(Average):
        return metric if average == "binary" else metric.averaged(average)
    return metric if "average" not in scorer_parts(scorer)[1] else None


def _parsed(text: str) -> Metric:
    name, bracket, rest = text.strip().partition("(")
    name = name.strip().lower()
    parameters = _parameters(text, f"f({rest}") if bracket else {}
    stem, at, k = name.partition("@")
    if at and k.isdecimal():
        name, parameters = f"{stem}_at_k", parameters | {"k": int(k)}
    for suffix, average in _AVERAGE_SUFFIXES.items():
        if name.endswith(suffix) and _ALIASES.get(name.removesuffix(suffix), Metric).takes_average:
            name, parameters = name.removesuffix(suffix), {"average": average} | parameters
    if name not in _ALIASES:
        check_choice("metric", name, METRICS)
    try:
        return _ALIASES[name](**parameters)
    except TypeError:
        raise InputError(
            f"{name} does not take the parameters in {text!r}. The metrics with parameters are "
            f"written like {parameter_examples()}."
        ) from None


def _parameters(text: str, call: str) -> dict[str, Any]:
    """Keyword arguments whose values are literals. Nothing is evaluated."""
    try:
        tree = ast.parse(call, mode="eval").body
        if isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name) and not tree.args:
            return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in tree.keywords}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise InputError(f"Can't read the metric {text!r}. Write it like 'huber(delta=2)'.")
