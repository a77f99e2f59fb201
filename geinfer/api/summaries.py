"""Summaries that can be signed, and loading and verifying saved records."""

from __future__ import annotations

import functools
import inspect
import tomllib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast, overload

from geinfer.api.aliases import Checks, Embeddings, PerClass, Training, Where
from geinfer.api.audits import auditor_for
from geinfer.api.estimates import roles_among
from geinfer.api.routing import training_in_memory
from geinfer.data.binding import Intake
from geinfer.data.frames import Column, Columns, Data
from geinfer.errors import InputError
from geinfer.io.options import ReadOptions, with_verbatim
from geinfer.io.writing import PathLike, note_input
from geinfer.leakage.options import AuditOptions, Embargo, Names
from geinfer.options import (
    Alternative,
    Average,
    AverageOver,
    BootstrapMethod,
    Bounds,
    Missing,
    OnLeak,
    Options,
    check_choice,
    checks_keywords,
    deal,
    given,
)
from geinfer.records.base import Record
from geinfer.records.loading import load_record
from geinfer.records.provenance import Verification
from geinfer.records.requirements import parse_requirement
from geinfer.records.results import ABOUT
from geinfer.records.summary import RiskSummary
from geinfer.stats.intervals.recommended import ON_REQUEST
from geinfer.stats.metrics.registry import METRIC_OPTION_NAMES, MetricLike, resolve_metric
from geinfer.summary.analysis import Request
from geinfer.summary.baseline import Baseline, has_column
from geinfer.summary.fixed_model import Panel, summarize_fixed
from geinfer.summary.provenance import Recorder
from geinfer.summary.verify import verify_summary

By: TypeAlias = Column | Sequence[str] | Mapping[str, Column]
Metrics: TypeAlias = MetricLike | Sequence[MetricLike]

R = TypeVar("R", bound=Record)
_Call = TypeVar("_Call", bound=Callable[..., Any])

_FILES = ("predictions", "labels", "train", "test")
_LISTS = ("require", "metric", "metrics", "thresholds")
# A summary states these even at their defaults.
_ALWAYS_RECORDED = ("confidence_level", "missing")


def _takes_spec(call: _Call) -> _Call:
    """Fill in from the spec what the caller left out. Only a wrapper can see what that is."""

    @functools.wraps(call)
    def with_spec(*arguments: Any, **keywords: Any) -> Any:
        passed = inspect.signature(call).bind(*arguments, **keywords).arguments
        spec = passed.pop("spec", None)
        return call(**arguments_with_spec(passed, spec))

    return cast(_Call, with_spec)


@checks_keywords
@_takes_spec
def summarize(
    predictions: Data | None = None,
    labels: Data | None = None,
    *,
    require: str | Iterable[str] | None = None,
    by: By | None = None,
    metric: Metrics | None = None,
    metrics: Metrics | None = None,
    allow_leak: float | None = None,
    thresholds: float | Iterable[float] | None = None,
    baseline: Data | Column | None = None,
    method: str | None = None,
    n: int | None = None,
    split: Column | None = None,
    name: str | None = None,
    intended_use: str | None = None,
    population: str | None = None,
    outcome: str | None = None,
    model_version: str | None = None,
    limitations: str | Sequence[str] | None = None,
    spec: PathLike | None = None,
    read_options: Mapping[str, Any] | None = None,
    train: Training | None = None,
    test: Data | None = None,
    id: Columns | None = None,
    y_true: Column | None = None,
    y_pred: Column | None = None,
    y_prob: PerClass | None = None,
    y_logit: PerClass | None = None,
    y_score: PerClass | None = None,
    value: Column | None = None,
    proxy: Column | None = None,
    follow_up: Column | None = None,
    weight: Column | None = None,
    group: Columns | None = None,
    strata: Column | None = None,
    time: Column | None = None,
    positive: Hashable | None = None,
    threshold: float | None = None,
    prevalence: float | None = None,
    horizon: float | None = None,
    where: Where | None = None,
    average: Average | None = None,
    bounds: Bounds | None = None,
    higher_is_better: bool | None = None,
    average_over: AverageOver = "rows",
    independent: bool = False,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
    interval_method: str = "auto",
    bootstrap_method: BootstrapMethod = "bca",
    n_resamples: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    missing: Missing = "raise",
    on_leak: OnLeak = "warn",
    checks: Checks | None = None,
    accept: Checks | None = None,
    features: Names | None = None,
    ignore: Names | None = None,
    text: Names | None = None,
    embeddings: Embeddings | None = None,
    min_cosine: float | None = None,
    embargo: Embargo | None = None,
) -> RiskSummary:
    """Judge a trained model against requirements, and make a report that a reviewer can sign.

    The report has the usual metrics for the task, the search for leakage, any slices, calibration
    and a record of the inputs. Give the data as paths if you can, so that `geinfer.verify` can find
    it again.

    Args:
        predictions, labels, train, test: The data, as in `geinfer.estimate`.
        require: One or more requirements, such as ``"error < 4%"``, ``"no leakage"``,
            ``"auc >= 0.8 for every slice"``, ``"0.8 < calibration_slope < 1.2"``,
            ``"fpr gap < 0.05"`` and ``"auc - baseline > -0.01"``. A limit is met only if a
            one-sided confidence bound satisfies it, and not met if the opposite bound violates it.
            Otherwise it is inconclusive.
        by: A column, a list of columns or an array. The rows that share a value are a slice, and
            each slice gets its own estimates.
        metric: One or more metrics to put first and to report for each slice. The metrics in
            `require` follow them.
        metrics: The metrics to report in place of the usual ones for the task.
        allow_leak: The share of rows that may be flagged as leaked; by default, none. With more,
            the verdict is invalid. With fewer, the requirements must hold on the other rows too.
        thresholds: The probabilities at which the table of net benefit has a row.
        baseline: A second model's predictions for the same rows, as a table, a path, an array or
            a column's name. Each metric then has its paired difference from that model's.
        method, n, split: For a table of cross-validated predictions, as in
            `geinfer.estimate_resampled`. The report is then about the learner that made them.
        name: The model's name, for the title.
        intended_use, population, outcome, model_version, limitations: Your own descriptions, which
            the report shows.
        spec: A TOML file that holds any of these arguments. An argument that you pass replaces the
            file's, except that `require` adds to the file's requirements.
        read_options: Keywords of `geinfer.read`, for the inputs that are paths.
        n_resamples: How many bootstrap samples to draw. By default the bootstrap is run only for a
            metric whose recommended interval needs it.
        alternative: Must be ``"two-sided"``, since each requirement gets its own one-sided bound.
        accept: The checks whose ``"suspect"`` findings you have found to be harmless. No
            requirement is met while the audit suspects a leak.
        id, y_true, y_pred, y_prob, y_logit, y_score, value, proxy, follow_up: The columns, as in
            `geinfer.estimate`.
        weight, group, strata, time, independent: How the rows were sampled, as in
            `geinfer.estimate`.
        positive, threshold, prevalence, horizon, where, average, bounds, average_over: How the
            rows are scored, as in `geinfer.estimate`.
        higher_is_better, missing, on_leak, confidence_level, interval_method: As in
            `geinfer.estimate`.
        bootstrap_method, seed, n_jobs, progress: As in `geinfer.estimate`.
        checks, features, ignore, text, embeddings, min_cosine, embargo: Settings for the
            search for leakage, as in `geinfer.audit`.

    Returns:
        The summary. Read its `verdict`, save it as HTML to sign, and save it as JSON to verify.

    Raises:
        InputError: The data, a requirement or an option can't be used, or the predictions are
            cross-validated and `method` is not given.
        NotEstimableError: No metric is defined on this data.
        LeakageError: A leak was found and ``on_leak="raise"``.

    Examples:
        An error of 25% on 200 rows shows that the true error is below 40%, but not that it is
        below 27%:

        >>> import geinfer as gi
        >>> test = {"y_true": [0, 1, 1, 0] * 50, "y_pred": [0, 1, 0, 0] * 50}
        >>> summary = gi.summarize(test, require=["error < 40%", "error < 27%"])
        >>> [requirement.status for requirement in summary.requirements]
        ['met', 'inconclusive']
    """
    return _summarize(locals())


def _summarize(everything: Mapping[str, Any]) -> RiskSummary:
    arguments = given(everything, everything)
    arguments |= {name: _several(arguments[name]) for name in _LISTS if name in arguments}
    options = deal(Options, arguments)
    check_choice("interval_method", options.interval_method, ["auto", *ON_REQUEST])
    if options.alternative != "two-sided":
        raise InputError(
            "A summary's intervals are two-sided, and each requirement gets its own one-sided "
            "bound, so leave alternative= out."
        )
    recorder = Recorder(_read_options(arguments), _recorded(arguments))
    request = deal(Request, arguments | {"recorder": recorder, "about": given(ABOUT, arguments)})
    predictions, labels = (recorder.data(key, everything[key]) for key in ("predictions", "labels"))
    train, test = recorder.training(everything["train"]), recorder.data("test", everything["test"])
    roles = roles_among(arguments)
    if "method" in arguments:
        from geinfer.summary.resampled import summarize_table

        ignored = _several(arguments.get("ignore"))
        return summarize_table(request, predictions, roles, arguments, ignored)
    if idle := given(("n", "split"), arguments):
        raise InputError(
            f"{next(iter(idle))}= is for cross-validated predictions. Leave it out, or say how "
            "they were made with method=, as in method='cv'."
        )
    training = training_in_memory(train)
    intake = Intake(predictions, labels, roles, options.missing, training)
    described = {**intake.implied(), **given(METRIC_OPTION_NAMES, arguments)}
    panel = Panel(intake, options, described, "n_resamples" in arguments, roles)
    auditor, baseline = auditor_for(train, test, deal(AuditOptions, arguments)), None
    if "baseline" in arguments:
        theirs = _baseline_data(arguments["baseline"], (predictions, labels), recorder)
        baseline = Baseline(theirs, predictions, labels, roles)
    return summarize_fixed(request, panel, auditor, baseline, _several(arguments.get("ignore")))


def _baseline_data(baseline: Any, tables: Sequence[Any], recorder: Recorder) -> Any:
    """Text names a column if the data has one so called, and otherwise a file."""
    if any(has_column(table, baseline) for table in tables):
        recorder.options = {**recorder.options, "baseline": baseline}
        return baseline
    if _names_no_file(baseline):
        raise InputError(f"baseline={baseline!r} is neither a column of the data nor a file.")
    return recorder.data("baseline", baseline)


def _names_no_file(baseline: object) -> bool:
    return isinstance(baseline, str) and not Path(baseline).expanduser().exists()


def _read_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The caller's, and those that the named metrics need. Each file is read only once."""
    limits = filter(None, map(parse_requirement, arguments["require"]))
    named = [*arguments.get("metric", ()), *arguments.get("metrics", ())]
    options: dict[str, Any] = arguments["read_options"]
    columns = [arguments["baseline"]] if _names_no_file(arguments.get("baseline")) else []
    for metric in (*named, *(limit.metric for limit in limits)):
        # A requirement may name the caller's own metric. The panel reports any other fault.
        with suppress(InputError):
            needed = resolve_metric(metric).need.read_options(arguments).get("verbatim")
            options = with_verbatim(options, needed and [*needed, *columns])
    return options


def _recorded(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The options for the provenance: all but the data, and those at their defaults."""
    defaults = {name: p.default for name, p in inspect.signature(summarize).parameters.items()}
    return {
        name: value
        for name, value in arguments.items()
        if name not in (*_FILES, "baseline", "read_options")
        and (name in _ALWAYS_RECORDED or defaults[name] is None or value != defaults[name])
    }


def arguments_with_spec(arguments: Mapping[str, Any], spec: PathLike | None) -> dict[str, Any]:
    """The arguments that are not None, laid over the spec's. No requirement is lost."""
    passed = given(arguments, arguments)
    stated = {} if spec is None else _read_spec(spec)
    required = [*_several(stated.get("require")), *_several(passed.get("require"))]
    reading = {**stated.get("read_options", {}), **passed.get("read_options", {})}
    return {**stated, **passed, "require": required, "read_options": reading}


def _several(value: Any) -> list[Any]:
    if value is None:
        return []
    single = isinstance(value, str) or not isinstance(value, Iterable)
    return [value] if single else list(value)


def _read_spec(path: PathLike) -> dict[str, Any]:
    """The spec's keys as keywords. Its files are relative to its own folder."""
    path = Path(path).expanduser()
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Can't read the spec {path}: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The spec {path} is not valid TOML in UTF-8: {error}.") from error
    note_input(path)
    spec = {key.replace("-", "_"): value for key, value in content.items()}
    keywords = [name for name in inspect.signature(summarize).parameters if name != "spec"]
    for key in spec:
        try:
            check_choice("key", key, keywords)
        except InputError as error:
            raise InputError(f"In the spec {path}: {error}") from None
    if not isinstance(reading := spec.get("read_options", {}), dict):
        raise InputError(f"In the spec {path}, read_options must be a table.")
    for key in reading:
        check_choice("read option", key, [each.name for each in fields(ReadOptions)])
    if isinstance(named := spec.get("baseline"), str) and _files(path, "baseline", named).is_file():
        spec["baseline"] = _files(path, "baseline", named)
    return spec | {key: _files(path, key, spec[key]) for key in _FILES if key in spec}


def _files(spec: Path, key: str, value: object) -> Any:
    if isinstance(value, str):
        return spec.parent / Path(value).expanduser()
    if key == "train" and isinstance(value, dict):
        return {name: _files(spec, f"train.{name}", file) for name, file in value.items()}
    several = ", or a table of names and files" if key == "train" else ""
    raise InputError(f"In the spec {spec}, {key} must be a file's name{several}; got {value!r}.")


@checks_keywords
def verify(
    summary: RiskSummary | PathLike, *, inputs: Mapping[str, Data] | None = None
) -> Verification:
    """Compute a summary again from its inputs, and report every file or number that has changed.

    This shows that the numbers follow from the data. It is not a digital signature.

    A summary from an earlier release is verified if its inputs, counts and point estimates agree,
    and today's methods give the same verdict. Bounds that have moved are listed in `changes`.

    Args:
        summary: A summary, or the JSON file that it was saved to.
        inputs: Any inputs that have moved or were never files, each under the name of its
            argument, as in ``{"labels": "archive/labels.csv"}``. Other files are looked for beside
            the summary, in their old place, from the folders above the summary, and in the working
            folder.

    Returns:
        The result, which is true only if the summary is verified.

    Raises:
        InputError: The file is not a summary, or `inputs` names something that it didn't use.

    Examples:
        >>> import geinfer as gi
        >>> losses = [0.0, 1.0, 2.0, 5.0]
        >>> summary = gi.summarize(value=losses, metric="mean")
        >>> gi.verify(summary, inputs={"value": losses}).verified
        True
    """
    return verify_summary(summary, inputs, summarize)


@overload
def load(path: PathLike, kind: type[R]) -> R: ...
@overload
def load(path: PathLike, kind: None = None) -> Any: ...
@checks_keywords
def load(path: PathLike, kind: type[Record] | None = None) -> Record:
    """Open a result that was saved as JSON, after checking that it is whole and consistent.

    A result saved by an earlier release opens too. Fields added since then take their defaults.

    Args:
        path: A file written by ``result.save("name.json")``, or holding the text from
            ``to_json()`` or ``--json``.
        kind: The class that you expect, such as `geinfer.RiskSummary`. Any other is refused, and
            a type checker then knows what is returned.

    Returns:
        A result equal to the one that was saved.

    Raises:
        InputError: The file can't be read, is in a newer format, has a missing, unknown or
            mistyped field, or contradicts itself. The message names each fault.

    Examples:
        >>> import tempfile, geinfer as gi
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     gi.estimate(value=[1, 2, 3, 6], metric="mean").save(f"{folder}/mean.json")
        ...     gi.load(f"{folder}/mean.json", gi.GEEstimate).point
        3.0
    """
    if kind is not None and not (isinstance(kind, type) and issubclass(kind, Record)):
        raise InputError(f"kind must be a record class, such as geinfer.RiskSummary; got {kind!r}.")
    return load_record(path, kind or Record)
