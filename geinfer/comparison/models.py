"""From the many ways of passing models to one: each model's name, data and roles."""

import os
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
import pandas as pd

from geinfer.arrays import rows_by_code
from geinfer.data.binding import Bound, bind
from geinfer.data.frames import (
    Data,
    InputFrame,
    as_frame,
    column_list,
    find_column,
    header_key,
    is_table,
    match_column,
    path_of,
    read_deferring,
)
from geinfer.data.joining import are_rearranged, differing_rows
from geinfer.data.keys import encode
from geinfer.data.layouts import lm_eval, suites
from geinfer.data.outcomes import ANYTHING, CLASSES, Outcome
from geinfer.data.roles import PREDICTION_ROLES, column_names, given_roles, is_name
from geinfer.data.vectors import absent, as_numbers, as_vector, has_number_type, listed, not_numbers
from geinfer.errors import InputError
from geinfer.io.context import require_settled
from geinfer.options import Missing

Models: TypeAlias = Mapping[Any, Data] | Sequence[Data] | Data

_Model = TypeVar("_Model")

_MOST_MODELS_REPORTED = 5
_MOST_PROBLEMS = 10
_ID_NAME = re.compile(
    r"|unnamed\W*\d+|level_\d+|(.*[\W_])?(id|ids|idx|index|uid|uuid)|"
    r"\W?(row|item|key|no|nr|num|number|sample|example|question|doc|case)s?([\W_]?(no|num|number))?"
)
_ROLE_NAME = re.compile(
    r"(sample_)?weights?|group|cluster|subject|patient|strat(a|um)|task|fold|split|seed|repeat|"
    r"time|timestamp|date|year|label|target|truth|y"
)
_COVARIATE_NAME = re.compile(
    r"(n|num)_.+|(.*_)?(tokens?|len|length|chars|words|latency|seconds|duration|cost|difficulty)"
    r"(_(s|ms|usd|count))?"
)
_MODEL_NAME = re.compile(r"(model|system)(_?(name|id))?")
_ROWS_TO_TELL_BY_VALUE = 8
_HOW_TO_CHOOSE = "list the models' columns with columns= (--column)"


@dataclass(frozen=True)
class ModelSources:
    """Each model's predictions, and the roles that pick them out."""

    sources: Mapping[str, tuple[Data | None, Mapping[str, Any]]]
    one_frame: bool = False
    """Whether every model reads the same rows of one frame."""
    notes: Sequence[str] = field(default_factory=tuple)
    named_in: Hashable | None = None
    """The column of the models' names, if they share a long frame."""
    doubts: Sequence[str] = ()
    """What may have been meant instead, to say first if the models can't be read."""

    def roles_of(self, name: str) -> Mapping[str, Any]:
        """The roles that one model is read with."""
        return self.sources[name][1]

    def width(self, name: str) -> int:
        """How many columns one model's predictions have."""
        return len(getattr(self.sources[name][0], "columns", ()))

    def bind(self, labels: Data | None, outcome: Outcome, missing: Missing) -> dict[str, Bound]:
        """Validate every model, and report the faults of all in one `InputError`."""
        rows, faults, parts = {}, dict[str, list[str]](), self._parts()
        for number, (name, (data, roles)) in enumerate(self.sources.items()):
            own = parts.get(name, data)
            try:
                # pandera's overhead would add up over a leaderboard, and the rules are the same.
                rows[name] = bind(own, labels, roles, outcome, missing, by_schema=number == 0)
            except InputError as error:
                for problem in error.problems:
                    faults.setdefault(problem, []).append(name)
        problems = [self._naming_models(problem, names) for problem, names in faults.items()]
        if len(problems) > _MOST_PROBLEMS:
            problems[_MOST_PROBLEMS:] = [f"And {len(problems) - _MOST_PROBLEMS:,} more."]
        if problems:
            raise InputError(*self.doubts, *problems)
        if not self.one_frame and any(each.role_values("id") is None for each in rows.values()):
            self._require_same_order(shared_labels=labels is not None)
            self._require_same_keys(rows, shared_labels=labels is not None)
        return rows

    def _parts(self) -> dict[str, InputFrame]:
        """Each model's rows of a long frame, found at once so that none need search them all."""
        frame, _ = next(iter(self.sources.values()))
        if self.named_in is None or frame is None:
            return {}
        whole = InputFrame.of(frame, "predictions")
        if "log" in whole.details:  # Its epochs are combined before rows are chosen.
            return {}
        keys = encode(whole.cells(self.named_in), kind="groups")
        parts = zip(keys.values, rows_by_code(keys.codes[0]), strict=False)
        return {str(name): replace(whole, selected=rows) for name, rows in parts}

    def _require_same_keys(self, rows: Mapping[str, Bound], *, shared_labels: bool) -> None:
        """Refuse to pair by position where a column holds the same keys in another order."""
        frames = {}
        for name, (data, _) in self.sources.items():
            if data is None or not is_table(data):
                continue
            frame = as_frame(data, name)
            joined = shared_labels and rows[name].columns.get("id") in frame.columns
            if not joined and len(frame) == len(rows[name].joined_positions):
                frames[name] = frame.drop(columns=list(rows[name].non_features), errors="ignore")
        for (first, ours), (second, theirs) in pairwise(frames.items()):
            for label in ours.columns.drop_duplicates(keep=False):
                if len(ours) == len(theirs) and _is_reordered(ours[label], theirs.get(label)):
                    raise InputError(
                        f"Column {label!r} has the same values in {first!r} and {second!r}, in "
                        "different orders, so their rows can't pair by position. Match them with "
                        f"id={label!r} (--id {label}), or sort both alike."
                    )

    def _require_same_order(self, *, shared_labels: bool) -> None:
        """With no ids, pandas indexes are all that can show rows to be out of step."""
        indexes = {
            name: data.index
            for name, (data, _) in self.sources.items()
            if isinstance(data, pd.Series) or (isinstance(data, pd.DataFrame) and not path_of(data))
        }
        for (first, ours), (second, theirs) in pairwise(indexes.items()):
            if len(ours) != len(theirs) or ours.equals(theirs):
                continue
            if not shared_labels or ours.isin(theirs).all():
                raise InputError(
                    f"{first!r} and {second!r} have no id and different indexes, so it is unclear "
                    "which rows go together. Name a column with id=, give both the same index, or "
                    "call reset_index(drop=True) on both to pair them by position."
                )

    def _naming_models(self, problem: str, names: list[str]) -> str:
        if len(names) == len(self.sources):
            return problem
        shown = ", ".join(map(repr, names[:_MOST_MODELS_REPORTED]))
        return f"For {shown}{', ...' * (len(names) > _MOST_MODELS_REPORTED)}: {problem}"


def _is_reordered(ours: pd.Series, theirs: object) -> bool:
    """What a model wrote differs between models; what it was asked is the same in another order."""
    if not isinstance(theirs, pd.Series):
        return False
    # As text, since a cell may be a list of choices.
    first, second = (as_vector(cells.astype(str), "ids") for cells in (ours, theirs))
    if len(pd.unique(first)) <= len(first) / 2:
        return False
    try:
        return bool(differing_rows(first, second, "ids").any()) and are_rearranged(first, second)
    except InputError:  # Which values are equal is in doubt, so the column shows nothing.
        return False


def find_models(
    models: Models,
    labels: Data | None,
    roles: Mapping[str, Any],
    outcome: Outcome,
    *,
    columns: Sequence[Hashable] | None,
    model: Hashable | None,
    by_task: bool = False,
) -> ModelSources:
    """The models in a mapping, a list, a wide or a long frame, or a folder of logs.

    With `by_task` the strata are tasks. One model is then enough, and may have several logs.
    """
    given = given_roles(roles)
    if isinstance(models, list | tuple) and not is_table(models) and len(models) == 1:
        models = models[0] if is_table(models[0]) else models
    if isinstance(models, str | os.PathLike) and (model is None or not Path(models).is_dir()):
        models = [models] if Path(models).is_dir() else as_frame(models, "models")
    if columns is None and model is None and _is_one_models(models, given, by_task=by_task):
        models = [cast(Data, models)]
    if columns is None and model is None and _is_one_for_each(models, labels, given):
        if not isinstance(models, Mapping):
            models = dict(named_sources(cast(Sequence[Data], models), by_task=by_task))
        found = ModelSources(
            {
                name: _source(data, labels, given, outcome, by_task=by_task)
                for name, data in by_name(models).items()
            }
        )
        lm_eval.require_same_documents({name: data for name, (data, _) in found.sources.items()})
    elif isinstance(models, list | tuple) and not is_table(models):
        raise InputError("columns= and model= are for one frame that holds every model.")
    elif model is not None:
        if columns is not None:
            raise InputError("Give columns= for a wide frame or model= for a long one, not both.")
        found = _from_long(as_frame(cast(Data, models), "models"), model, given)
    else:
        frame = as_frame(cast(Data, models), "models")
        found = _from_wide(frame, labels, given, outcome, columns, fewest=2 - by_task)
    if len(found.sources) < 2 - by_task:
        names = "".join(f": {name!r}" for name in found.sources)
        raise InputError(f"A comparison needs two or more models; got {len(found.sources)}{names}.")
    return _in_tasks(found) if by_task else found


def _is_one_models(models: Models, given: Mapping[str, Any], *, by_task: bool) -> bool:
    """Whether a frame holds one model's predictions, for a table of its tasks."""
    if not by_task or not isinstance(models, pd.DataFrame):
        return False
    named = any(is_name(given.get(role)) for role in PREDICTION_ROLES)
    return named or "doc_id" in models or suites.logged_model(models) is not None


def _in_tasks(found: ModelSources) -> ModelSources:
    """Leave out the tasks that have no score to average, and tell apart ids that tasks share."""
    sources, unscored = dict(found.sources), dict[str, None]()
    for name, (data, roles) in found.sources.items():
        if isinstance(data, pd.DataFrame) and "value" not in roles:
            data, lacking = suites.with_main_scores(data)
            sources[name] = data, roles
            unscored |= dict.fromkeys(lacking)
    if any(_ids_recur(data, roles) for data, roles in sources.values()):
        for name, (data, roles) in sources.items():
            key = [roles["strata"], *column_names(roles.get("id", "id"))]
            sources[name] = data, {**roles, "id": list(dict.fromkeys(key))}
    note = (
        f"Left out {listed(list(unscored))}: the logs have no mean score there for which higher is "
        "better. To compare on such a task, give where= and value= in place of by=."
    )
    return replace(found, sources=sources, notes=(*found.notes, *[note] * bool(unscored)))


def _ids_recur(data: Data | None, roles: Mapping[str, Any]) -> bool:
    if data is None or not is_table(data) or not is_name(roles["strata"]):
        return False
    frame, key = as_frame(data, "predictions"), column_names(roles.get("id", "id"))
    names = [*key, *roles.get("where", ()), roles["strata"]]
    *labels, task = (match_column(frame.columns, name, "the frame") for name in names)
    if not key or None in (*labels, task):
        return False
    rows = frame[list(dict.fromkeys([*labels, task]))].astype(str).drop_duplicates()
    return bool(rows.duplicated(labels).any())


def named_sources(
    sources: Sequence[Data], options: Mapping[str, Any] | None = None, *, by_task: bool = False
) -> list[tuple[str, Any]]:
    """Name logs for their models and other files for themselves. Folders give way to their logs.

    With `by_task`, all of Inspect's logs of one model are listed under its name.
    """
    names: list[str] = []
    paths: dict[int, Path] = {}
    found: list[Any] = []
    for source in (each for given in sources for each in _opened(given, options or {})):
        path = path_of(source) if isinstance(source, pd.DataFrame) else source
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            logs = lm_eval.read_models(source, **options or {})
            names += logs
            found += logs.values()
            continue
        if isinstance(path, str | os.PathLike):
            paths[len(names)] = Path(path)
        name = source.name if isinstance(source, pd.Series) else None
        names.append(f"model {len(names) + 1}" if name is None else str(name))
        found.append(source)
    for position, name in zip(paths, _shortest_names(list(paths.values())), strict=True):
        names[position] = name
    logged = list(map(suites.logged_model, found))
    named, suite = [], dict[str, list[Any]]()
    for name, model, data in zip(names, logged, found, strict=True):
        if by_task and model is not None:
            suite.setdefault(model, []).append(data)
        else:
            named.append((model if model and logged.count(model) == 1 else name, data))
    named += suite.items()
    return list(zip(numbered(n for n, _ in named), (data for _, data in named), strict=True))


def _opened(source: Data, options: Mapping[str, Any]) -> list[Data]:
    """The source, with any file that may be Inspect's read. A folder of the harness's stays."""
    if not isinstance(source, str | os.PathLike) or lm_eval.holds_logs(source):
        return [source]
    if not (path := Path(source)).is_dir():
        return [read_deferring(source, **options) if _is_log_file(source) else source]
    logs: list[Data] = [read_deferring(file, **options) for file in suites.inspect_files(path)]
    if not logs or not all(map(suites.logged_model, logs)):
        raise InputError(
            f"{path} is a folder with no lm-evaluation-harness logs (samples_*.jsonl, written "
            "with --log_samples). A folder of Inspect's logs must hold no other .json or .eval "
            "files. For other predictions, list the files."
        )
    return logs


def _shortest_names(paths: list[Path]) -> list[str]:
    """The first of stem, folder and file name that tells different files apart."""
    stems = [Path(path.stem).stem if path.suffix == ".gz" else path.stem for path in paths]
    folders = [path.resolve().parent.name for path in paths]
    choices = [stems, folders, [path.name for path in paths]]
    if all(stem.startswith("samples_") for stem in stems):
        choices.insert(0, folders)
    distinct = len({path.resolve() for path in paths})
    return next((c for c in choices if len(set(c)) == distinct), [str(path) for path in paths])


def numbered(names: Iterable[str]) -> list[str]:
    """Tell apart a model that is listed twice."""
    taken: dict[str, None] = {}
    for name in names:
        numbered = (f"{name} ({copy})" for copy in range(2, len(taken) + 3))
        taken[next(n for n in (name, *numbered) if n not in taken)] = None
    return list(taken)


def by_name(models: Mapping[Any, _Model]) -> dict[str, _Model]:
    """The mapping with text for its keys."""
    counts = Counter(map(str, models))
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"Two models are called {repeated[0]!r}. Give each its own name.")
    return {str(name): each for name, each in models.items()}


def _is_one_for_each(models: Models, labels: Data | None, given: Mapping[str, Any]) -> bool:
    """Whether `models` lists the models, as opposed to being a table."""
    if not isinstance(models, Mapping):
        return isinstance(models, list | tuple) and not is_table(models)
    if any(map(is_table, models.values())):
        return True
    names = (
        [name for each in given.values() for name in column_names(each)] if labels is None else []
    )
    return not any(name in models for name in ("id", "y_true", *names))


def _source(
    data: Any, labels: Data | None, given: Mapping[str, Any], outcome: Outcome, *, by_task: bool
) -> tuple[Data | None, Mapping[str, Any]]:
    if hasattr(data, "fit") and hasattr(data, "get_params"):
        raise InputError(
            "compare takes predictions, not estimators. Pass model.predict(X_test) for a fitted "
            "model, or use compare_learners."
        )
    if isinstance(data, str) and isinstance(labels, pd.DataFrame) and data in labels.columns:
        return labels, {**given, outcome.roles[0]: data}
    files = by_task and isinstance(data, list) and data and all(map(_is_log_file, data))
    if files or (isinstance(data, str | os.PathLike) and Path(data).is_dir()):
        logs = named_sources(data if files else [data], by_task=by_task)
        if len(logs) > 1:
            raise InputError(
                f"{data} holds the logs of {len(logs)} models, so it can't have one model's name. "
                "Pass the folder alone, and the logs will name their models."
            )
        data = logs[0][1]
    if isinstance(data, str | os.PathLike):
        data = as_frame(data, "predictions")
    if by_task and suites.logged_model(data) is not None:
        data = [data]
    if isinstance(data, list) and data and all(map(suites.logged_model, data)):
        data = suites.stacked(data, outcome)
    return data, given


def _is_log_file(data: object) -> bool:
    return isinstance(data, str | os.PathLike) and Path(data).suffix in (".eval", ".json")


def _from_long(frame: pd.DataFrame, model: Hashable, given: Mapping[str, Any]) -> ModelSources:
    label = find_column(frame, model, "the frame")
    keyed = any(name in frame for name in ("id", ".row", "row_ids", "doc_id"))
    if not (keyed or "id" in given or "group" in given):
        raise InputError("With model=, name the column that identifies a test row with id=.")
    keys = encode(frame[label], kind="groups")
    codes = keys.codes[0]
    if (codes < 0).any():
        raise InputError(f"Column {label!r} names no model in row {int(codes.argmin())}.")
    where = dict(given.get("where", {}))
    names = [keys.values[code] for code in pd.unique(codes)]
    sources = {str(name): (frame, {**given, "where": where | {label: name}}) for name in names}
    doubt = (
        f"model= (--model) is for a column of models' names, and {label!r} holds numbers. If "
        f"they are one model's scores, leave it out and {_HOW_TO_CHOOSE}."
    )
    fractional = frame[label].dtype.kind == "f"  # Such as a learning rate; or else scores.
    return ModelSources(sources, notes=keys.notes, named_in=label, doubts=[doubt] * fractional)


def _from_wide(
    frame: pd.DataFrame,
    labels: Data | None,
    given: dict[str, Any],
    outcome: Outcome,
    columns: Sequence[Hashable] | None,
    *,
    fewest: int,
) -> ModelSources:
    if frame.attrs.get("geinfer", {}).get("lines") and columns is None:
        raise InputError(
            "A comparison needs two or more models, and this file holds one model's text. Give a "
            "file for each model, or use estimate for one alone."
        )
    role = outcome.roles[0]
    if outcome == ANYTHING and labels is None and "y_true" not in {*given, *frame.columns}:
        role = "value"
    for keyword in (name for name in PREDICTION_ROLES if name in given):
        source = given.pop(keyword)
        if columns is not None or not isinstance(source, list | tuple):
            raise InputError(f"{keyword}= picks out only one model. {_ways_to_give_models(frame)}")
        role, columns = keyword, source
    wanted = ["id", "y_true", *given.get("where", ())]
    wanted += [name for key in given.keys() - {"positive"} for name in column_names(given[key])]
    named = {match_column(frame.columns, name, "the frame") for name in wanted}
    chosen = [columns] if isinstance(columns, str) else columns
    if chosen is None and outcome.read_options(given):
        raise InputError(
            "Any column of text could be a model's output, or else its input. Give a frame or file "
            f"for each model, or {_HOW_TO_CHOOSE}. The columns are: {column_list(frame.columns)}."
        )
    numeric = outcome not in (CLASSES, ANYTHING) or role != "y_pred"
    found, notes = _model_columns(frame, named, chosen, numeric=numeric, fewest=fewest)
    # Each model sees its own column alone: the others are no features, and slow the search.
    rest = [label for label in frame.columns if label not in found or label in named]
    sources = {
        name: (frame[list(dict.fromkeys([*rest, label]))], {**given, role: label})
        for name, label in zip(numbered(map(str, found)), found, strict=True)
    }
    return ModelSources(sources, one_frame=True, notes=notes)


def _ways_to_give_models(frame: pd.DataFrame) -> str:
    named = [label for label in frame.columns if _MODEL_NAME.fullmatch(header_key(label))]
    if named:
        return (
            f"If column {named[0]!r} names the models, give model={named[0]!r} (--model "
            f"{named[0]}). Otherwise {_HOW_TO_CHOOSE}, or give a frame or file for each model."
        )
    return (
        "Give a frame or file for each model, name a column of models' names with model= "
        f"(--model), or {_HOW_TO_CHOOSE}."
    )


def _model_columns(
    frame: pd.DataFrame,
    named: Collection[Hashable],
    chosen: Sequence[Hashable] | None,
    *,
    numeric: bool,
    fewest: int,
) -> tuple[list[Hashable], list[str]]:
    """The models' columns, and a note on any that were passed over.

    `named` are the columns that have a role. A column that might be either is an `InputError`.
    """
    if chosen is not None:
        return [find_column(frame, name, "the frame") for name in chosen], []
    if frame.columns.has_duplicates:
        repeated = column_list(frame.columns[frame.columns.duplicated()].unique())
        raise InputError(f"Several columns are called {repeated}. Give each model its own name.")
    ids, texts = list[Hashable](), list[Hashable]()
    models: list[Hashable] = []
    for label in frame.columns:
        if label in named:
            continue
        if _is_id(label, frame[label], numeric=numeric):
            ids.append(label)
        elif numeric and not _holds_numbers(frame, label):
            texts.append(label)
        else:
            models.append(label)
    if doubtful := _doubtful(frame, models, numeric=numeric):
        raise InputError(
            f"It is unclear whether these columns are models: {column_list(doubtful)}. Name their "
            f"roles with id=, group=, strata=, weight=, time= or y_true=, or {_HOW_TO_CHOOSE}."
        )
    notes = [
        f"Columns that {reason} were not taken as models: {column_list(labels)}."
        for reason, labels in (("hold ids or row numbers", ids), ("don't hold numbers", texts))
        if labels
    ]
    if len(models) < fewest:
        raise InputError(
            " ".join(
                [
                    "A comparison needs two or more models, and the frame's columns for models "
                    f"are: {column_list(models)}.",
                    *notes,
                    _ways_to_give_models(frame),
                ]
            )
        )
    return models, notes


def _is_id(label: Hashable, cells: pd.Series, *, numeric: bool) -> bool:
    whole = _whole_numbers(cells)
    if _ID_NAME.fullmatch(header_key(label)):
        return whole is not None or not has_number_type(as_vector(cells, "ids"))
    if len(cells) < _ROWS_TO_TELL_BY_VALUE:
        return False
    if whole is not None:
        return bool(np.ptp(whole) == len(whole) - 1 and cells.is_unique)
    return not numeric and cells.dtype.kind != "f" and cells.astype(str).is_unique


def _whole_numbers(cells: pd.Series) -> np.ndarray | None:
    values = as_vector(cells, "a column")
    numbers = as_numbers(values)[~absent(values)]
    whole = len(numbers) and np.isfinite(numbers).all() and (numbers == numbers.round()).all()
    return numbers if whole else None


def _holds_numbers(frame: pd.DataFrame, label: Hashable) -> bool:
    """A column that is mostly numbers is a model's with faults, which must be reported."""
    values = as_vector(frame[label], repr(label))
    if not not_numbers(values).any():
        return True
    if values.dtype.kind in "mM":
        return False
    texts = frame[label].dropna().astype(str)
    mostly = texts.str.fullmatch(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*%?").mean() > 0.5
    if mostly:
        require_settled(frame, label)
    return bool(mostly)


def _doubtful(frame: pd.DataFrame, labels: list[Hashable], *, numeric: bool) -> list[Hashable]:
    """Columns named like a role or a property of the row, and those on another scale."""
    covariates = [label for label in labels if _COVARIATE_NAME.fullmatch(header_key(label))]
    unlike = _on_another_scale(frame, labels) if numeric else []
    wholes = {label: _whole_numbers(frame[label]) for label in labels}
    counts = {k: whole for k, whole in wholes.items() if whole is not None and whole.max() > 1}
    others = [as_numbers(as_vector(frame[k], "a column")) for k in labels if k not in counts]
    among_shares = len(others) > 1 and not any((np.abs(each) > 1).any() for each in others)
    distinct = [k for k in counts if len(frame) >= _ROWS_TO_TELL_BY_VALUE and frame[k].is_unique]
    return [
        label
        for label in labels
        if _ROLE_NAME.fullmatch(header_key(label))
        or (label in covariates and len(covariates) < len(labels))
        or label in unlike
        or (among_shares and label in counts)
        or (label in distinct and (len(distinct) < len(labels) or _is_sorted(frame[label])))
    ]


def _on_another_scale(frame: pd.DataFrame, labels: list[Hashable]) -> list[Hashable]:
    """Models are scored alike: 0/1 beside 0/1, shares beside shares, ratings beside ratings."""
    cells = {label: as_vector(frame[label], "a column") for label in labels}
    numbers = {k: as_numbers(each) for k, each in cells.items() if not not_numbers(each).any()}
    numbers = {k: each[np.isfinite(each)] for k, each in numbers.items() if np.isfinite(each).any()}
    largest = {label: float(np.abs(each).max()) for label, each in numbers.items()}
    binary = {label for label, each in numbers.items() if np.isin(each, (0, 1)).all()}
    marks = sum(np.ptp(numbers[label]) > 0 for label in binary)
    # Among many models' mean scores, a few were sampled once and have only 0 or 1.
    mostly_marks = marks > 1 and 2 * len(binary) > len(numbers)
    second_smallest = sorted([*largest.values(), np.inf, np.inf])[1]

    def is_unlike(label: Hashable, each: np.ndarray) -> bool:
        if marks and label not in binary and (mostly_marks or largest[label] > 1):
            return True
        counts = (each == each.round()).all()
        beyond_two_others = float(np.median(each)) > max(second_smallest, 1)
        return beyond_two_others and (counts or second_smallest <= 1)

    return [label for label, each in numbers.items() if is_unlike(label, each)]


def _is_sorted(cells: pd.Series) -> bool:
    return bool(cells.is_monotonic_increasing)
