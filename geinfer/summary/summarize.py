"""`summarize`: its arguments, checked and recorded."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Unpack

from geinfer.data.roles import ROLE_NAMES
from geinfer.data.sources import Column, Data
from geinfer.errors import InputError
from geinfer.estimators.fixed import EstimateKeywords, Training
from geinfer.io.options import ReadOptions
from geinfer.io.writing import PathLike
from geinfer.leakage.options import AUDIT_OPTION_NAMES
from geinfer.options import OPTION_NAMES, Options, check_choice, check_share, sort_keywords
from geinfer.records.summary import RiskSummary
from geinfer.stats.intervals.registry import ON_REQUEST
from geinfer.stats.metrics.registry import METRIC_OPTION_NAMES, MetricLike
from geinfer.summary.analysis.panel import Panel
from geinfer.summary.analysis.request import Request, answer
from geinfer.summary.inputs import Recorder
from geinfer.summary.spec import read_spec

_DATA = ("predictions", "labels", "train", "test", "read_options")
_OWN = ("require", "by", "metric", "metrics", "allow_leak", "thresholds", "name")
_GROUPS = (_DATA, _OWN, ROLE_NAMES, OPTION_NAMES, METRIC_OPTION_NAMES, sorted(AUDIT_OPTION_NAMES))


def summarize(
    predictions: Data | None = None,
    labels: Data | None = None,
    *,
    require: str | Iterable[str] | None = None,
    train: Training | None = None,
    test: Data | None = None,
    by: Column | Sequence[str] | Mapping[str, Column] | None = None,
    metric: MetricLike | Sequence[MetricLike] | None = None,
    metrics: Sequence[MetricLike] | None = None,
    allow_leak: float | None = None,
    thresholds: float | Iterable[float] | None = None,
    name: str | None = None,
    spec: PathLike | None = None,
    read_options: ReadOptions | None = None,
    **keywords: Unpack[EstimateKeywords],
) -> RiskSummary:
    """Judge a fixed model against requirements, and gather what a reviewer needs to sign it.

    Args:
        predictions, labels, train, test: As in `geinfer.estimate`. Give paths rather than frames
            so that `geinfer.verify` can find the files again.
        require: Requirements such as ``"error < 0.04"``, ``"auc >= 0.8 for every slice"`` and
            ``"no leakage"``. Each is met, not met or inconclusive, by one-sided bounds.
        by: A column, a list of columns, or an array, whose values cut the rows into slices.
        metric: One or more metrics to put first and to report by slice. Required ones follow.
        metrics: The metrics to report instead of the usual panel for the task.
        allow_leak: The share of rows that may be flagged as leaked, 0 by default. Within it,
            requirements must hold on the unflagged rows too; beyond it, the verdict is invalid.
        thresholds: The probabilities at which to tabulate net benefit.
        name: The model's name, for the title.
        spec: A TOML file holding any of these arguments. Those given here replace the spec's,
            except `require`, which adds to them.
        read_options: Keywords of `geinfer.read`, for the inputs that are paths.
        keywords: The roles and options of `geinfer.estimate`. The bootstrap is run only if
            `n_resamples` is given or a metric's recommended interval needs it. While the audit
            suspects a leak, no requirement is met until `accept` names that check.

    Returns:
        A `RiskSummary`, which is true only where ``geinfer summary`` exits with 0.

    Raises:
        InputError: The data, a requirement or an option can't be used, or the predictions are
            cross-validated.
        NotEstimableError: No metric is defined on this data.
        LeakageError: A leak was found and ``on_leak="raise"``.
    """
    own = (require, by, metric, metrics, allow_leak, thresholds, name)
    given = {
        **dict(zip(_DATA, (predictions, labels, train, test, read_options), strict=True)),
        **dict(zip(_OWN, own, strict=True)),
        **keywords,
    }
    return _summarize(arguments_with_spec(given, spec))


def arguments_with_spec(given: Mapping[str, Any], spec: PathLike | None) -> dict[str, Any]:
    """The arguments that are not None, laid over the spec's. No requirement is lost."""
    given = {key: value for key, value in given.items() if value is not None}
    stated = {} if spec is None else read_spec(spec, [key for keys in _GROUPS for key in keys])
    required = [*_several(stated.get("require")), *_several(given.get("require"))]
    reading = {**stated.get("read_options", {}), **given.get("read_options", {})}
    return stated | given | {"require": required, "read_options": reading}


def _summarize(arguments: Mapping[str, Any]) -> RiskSummary:
    data, own, roles, settings, described, audit_options = sort_keywords(arguments, *_GROUPS)
    options = Options(**settings)
    check_choice("interval_method", options.interval_method, ["auto", *ON_REQUEST])
    if options.alternative != "two-sided":
        raise InputError(
            "A summary's intervals are two-sided, and each requirement gets its own one-sided "
            "bound, so leave alternative= out."
        )
    own |= {key: _several(own[key]) for key in ("metric", "metrics", "thresholds") if key in own}
    _check_own(own)

    recorder = Recorder(data["read_options"])
    predictions, labels = (recorder.data(key, data.get(key)) for key in ("predictions", "labels"))
    train, test = recorder.training(data.get("train")), recorder.data("test", data.get("test"))
    recorded = {**roles, **described, **audit_options, **settings}
    recorded |= {"confidence_level": options.confidence_level, "missing": options.missing}
    request = Request(
        panel=Panel(predictions, labels, roles, options, described),
        train=train,
        test=test,
        audit_options=audit_options,
        bootstrap="n_resamples" in settings,
        record=lambda settled: recorder.provenance(own | settled | recorded, options.seed),
        **own,
    )
    return answer(request)


def _several(value: Any) -> list[Any]:
    if value is None:
        return []
    single = isinstance(value, str) or not isinstance(value, Iterable)
    return [value] if single else list(value)


def _check_own(own: Mapping[str, Any]) -> None:
    share = own.get("allow_leak", 0)
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) < 1:
        raise InputError(
            f"allow_leak must be the share of rows that may leak, such as 0.02; got {share!r}."
        )
    for threshold in own.get("thresholds", ()):
        check_share("Each of thresholds", threshold)
    if not isinstance(own.get("name", ""), str):
        raise InputError(f"name must be text; got {own['name']!r}.")
    if own.get("metrics") == []:
        raise InputError(
            "metrics is empty. Name at least one, or leave it out for the usual panel."
        )
