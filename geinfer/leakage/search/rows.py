"""Copies of training rows among the test rows, and groups of copies within one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray
from geinfer.leakage.search import chance
from geinfer.leakage.search.cells import SAMPLE, Cells, cells_of, row_keys, spaced
from geinfer.leakage.search.copies import content_pairs
from geinfer.leakage.search.neighbours import DEPTH, WIDTH, Neighbours, search
from geinfer.leakage.search.planting import SHARE, plant
from geinfer.leakage.search.windows import lag_columns
from geinfer.leakage.table import Pairs, RowTable, joined

_CONTROLS = 20_000  # Training rows that serve as the null, or as many as the test rows if more.
_EQUAL_ALARM, _NEAR_ALARM = 0.01, 0.001  # Every row has a near match, so those must be surer.
_FREQUENT = 10  # Occurrences from which a row may be a default or a level, and no copy.
_OVER_CHANCE = 10  # Equal rows are copies if chance explains at most one in this many.
_APART = 3  # The isolation of a row that has no near miss: a chance of 5%.
_JOINED = 0.05  # The false discovery rate of doubtful pairs, once some are known to be copies.
_FAMILY = 5  # The most near copies of one row that can stand apart from its other neighbours.
_IN_FAMILIES = 0.25  # A share of the rows: five times what chance gives at `_APART`.
_LINE_PAIRS, _ON_LINE = 30, 5  # The best pairs that propose a change of units; those that prove it.


@dataclass(frozen=True)
class RowCopies:
    """What the search found. Rows are positions in the table."""

    copies: Pairs
    doubtful: Pairs
    """Matches that are likely to be copies, on weaker evidence."""
    n_excess: int = 0
    """Matches beyond what a random split gives, whether or not they can be named."""
    n_unexplained: int = 0
    """Equal rows that don't look like coincidences, but can't be shown to be copies."""
    keys: tuple[str, ...] = ()
    """Columns that were taken for row numbers, ids or timestamps, and left out."""
    unlike: tuple[str, ...] = ()
    """Columns in other units or codes, which were left out."""
    correspond: bool = True
    """Whether the pairs' values in those columns are those of one recoding."""
    sensitivity: Mapping[str, float] = field(default_factory=dict)
    """For each kind of copy, the share found when planted in this data."""
    nearest: IntArray = field(default_factory=lambda: np.empty((0, DEPTH), dtype=np.intp))
    """The nearest references of each row sought; -1 for a row that repeats another."""

    @property
    def of_exact(self) -> dict[str, float]:
        """The sensitivity to exact copies, unless unlike columns hid them from the measurement."""
        return {k: v for k, v in self.sensitivity.items() if k == "exact" and not self.unlike}

    @property
    def blind(self) -> bool:
        """Whether most exact copies would be missed."""
        return self.sensitivity.get("exact", 1) < 1 / 2


@dataclass(frozen=True)
class Survey:
    """The search's results, before any judgement. Rows are positions in `cells`."""

    cells: Cells
    first: IntArray
    """The first row that equals each row."""
    sought: IntArray
    """Distinct test rows, each by its first equal: a training row, if there is one."""
    controls: IntArray
    """Distinct training rows."""
    of_sought: Neighbours
    of_controls: Neighbours
    trials: Sequence[tuple[str, Neighbours]]
    """Batches of planted rows, each with its kind."""
    originals: Sequence[IntArray]
    """For each batch, the first row that equals each planted one."""
    unseen: float = 1
    """In an excerpt of larger sets: the pairs of rows that each of its pairs stands for."""
    overlapping: bool = False
    """Whether the rows are windows of a series, whose chance matches come in runs."""

    @cached_property
    def times(self) -> IntArray:
        """How often each row sought occurs in the test set."""
        return np.asarray((self.counts - self.train_counts)[self.sought])

    @cached_property
    def counts(self) -> IntArray:
        """How often each distinct row occurs, on both sides."""
        return np.bincount(self.first, minlength=len(self.first))

    @cached_property
    def train_counts(self) -> IntArray:
        """How often each distinct row occurs in training."""
        return np.bincount(self.first[: self.cells.n_train], minlength=len(self.first))

    @cached_property
    def unrepeated(self) -> bool:
        """Whether there is a test set, and no training row equals another."""
        return bool(len(self.sought) and self.train_counts.max() == 1 == self.unseen)

    @cached_property
    def scales(self) -> FloatArray:
        """The usual scale of the tail of strangers' scores, beyond families of each size."""
        some = self.of_controls.take(spaced(np.arange(len(self.controls)), _CONTROLS))
        return np.array([np.median(chance.tail_scales(some, k)) for k in range(_FAMILY + 1)])

    @cached_property
    def distinct(self) -> FloatArray:
        """The cells of the distinct rows."""
        return self.cells.values[self.counts > 0]

    @cached_property
    def n_repeats(self) -> int:
        """The distinct rows that occur again, and aren't `ordinary`."""
        return int(np.count_nonzero((self.counts > 1) & ~self.ordinary))

    @cached_property
    def chance(self) -> float:
        """About how many of those chance explains."""
        if not self.n_repeats:
            return 0
        return chance.coincidences(self.distinct, self.cells.numeric, self.n_repeats)

    @cached_property
    def chance_if_planted(self) -> float:
        """The same, were a batch of planted rows among the repeats."""
        n_repeats = self.n_repeats + len(self.originals[0])
        return chance.coincidences(self.distinct, self.cells.numeric, n_repeats)

    @property
    def crowded(self) -> bool:
        """Whether it explains most. Derived columns then make a coincidence look isolated."""
        return self.chance > max(self.n_repeats / 2, 2)

    @cached_property
    def ordinary(self) -> BoolArray:
        """Rows whose repeats mean nothing: a lone default row, or the levels of a category."""
        frequent = self.counts >= _FREQUENT
        if not frequent.any():
            return frequent
        counts = self.counts[frequent]
        # A join multiplies rows evenly, while draws from a few levels vary as Poisson counts do.
        levels = np.mean(frequent[self.first]) > 0.75 and counts.var() > counts.mean() / 4
        lone = len(counts) == 1 and counts[0] >= 3 * self.counts[~frequent].max(initial=0)
        return np.asarray(frequent & lone | levels)


def survey(cells: Cells, seed: int, *, planting: bool) -> Survey:
    """Find the neighbours of test rows, of planted rows, and of training rows among the others."""
    n, end, rng = cells.n_train, len(cells.values), np.random.default_rng(seed)
    planted = plant(cells, np.random.default_rng([seed, 1])) if planting else []
    values = np.vstack([cells.values, *(rows for _, rows in planted)]) if planted else cells.values
    first = replace(cells, values=values).first_equal()
    references, sought = np.flatnonzero(first[:n] == np.arange(n)), np.unique(first[n:end])
    size = len(references) if n == end else min(len(references), max(_CONTROLS, len(sought)))
    controls = np.sort(rng.choice(references, size, replace=False))
    queries = np.r_[sought, controls, first[end:]]
    equal = np.where(queries < n, references.searchsorted(queries), -1)
    counted = (queries >= n) & (np.arange(len(queries)) < len(sought))
    scored = values if cells.scored.all() else values[:, cells.scored]
    known = scored[:n] if len(references) == n else scored[references]
    asked = scored[queries]
    _blank_alike(asked[len(sought) :][:size], scored[n:end], rng)
    found = search(known, cells.numeric[cells.scored], asked, equal, counted, rng)
    found = replace(found, rows=np.append(references, -1)[found.rows])
    edges = np.cumsum([0, len(sought), size, *(len(rows) for _, rows in planted)])
    of_sought, of_controls, *of_planted = (found.take(slice(*span)) for span in pairwise(edges))
    trials = [(kind, each) for (kind, _), each in zip(planted, of_planted, strict=True)]
    originals = np.split(first[end:], edges[3:-1] - edges[2]) if planted else []
    return Survey(cells, first[:end], sought, controls, of_sought, of_controls, trials, originals)


def _blank_alike(controls: FloatArray, test: FloatArray, rng: np.random.Generator) -> None:
    """Give controls the test rows' gaps, where those have more: a row with gaps matches easily."""
    if len(test):
        gaps = np.isnan(test)
        ours, theirs = np.isnan(controls).mean(axis=0), gaps.mean(axis=0)
        more = theirs - ours > 3 * np.sqrt(
            theirs * (1 - ours) * (1 / len(test) + 1 / len(controls))
        )
        controls[(gaps & more)[rng.integers(len(test), size=len(controls))]] = np.nan


def _excesses(seen: Survey, found: Neighbours, times: IntArray) -> tuple[BoolArray, BoolArray, int]:
    """Which distinct test rows, each there so many `times`, match more than training rows do.

    Returns the copies, the doubtful ones, and the size of a sure excess.
    """
    equal, occurs = found.equal, seen.train_counts[seen.controls]
    single = occurs == 1
    test, control = _prominences(found, equal), _prominences(seen.of_controls, ~single)
    exact = chance.excess(
        np.repeat(np.where(equal, test[0], -np.inf), times),
        np.repeat(np.where(single, -np.inf, control[0]), occurs),
        np.repeat(1 / times, times),
        np.repeat(1 / np.minimum(occurs, 2), occurs),
        alarm=_EQUAL_ALARM,
    )
    shares = np.ones(np.count_nonzero(~equal)), _shares(seen.controls, seen.of_controls)[single]
    near = max(
        (
            chance.excess(a[~equal], b[single], *shares, alarm=_NEAR_ALARM)
            for a, b in zip(test, control, strict=True)
        ),
        key=lambda each: (each.gain, each.count),
    )
    # Closeness in a single column is too common to rest a mere doubt on.
    if seen.overlapping or (np.count_nonzero(seen.cells.scored) < 2 and not near.sure):
        near = chance.Excess(0, np.zeros_like(near.flagged))
    flagged = exact.flagged[times.cumsum() - 1]
    flagged[~equal] = near.flagged
    sure = np.where(equal, exact.sure, near.sure)
    return flagged & sure, flagged & ~sure, exact.count * exact.sure + near.count * near.sure


def _sensitivity(seen: Survey, honest: BoolArray) -> dict[str, float]:
    """Judge each planted batch among honest rows, as if it had been there."""
    shares: dict[str, list[float]] = {}
    within = not len(seen.sought)
    rest, equal = (
        (seen.of_controls, seen.counts[seen.controls] > 1)
        if within
        else (seen.of_sought, seen.of_sought.equal)
    )
    marked = np.concatenate([np.arange(0), *seen.originals])
    marked = np.unique(marked[marked < seen.cells.n_train])
    marked = marked[_fingerprinted(seen, marked) & ~seen.ordinary[marked]]
    for (kind, planted), originals in zip(seen.trials, seen.originals, strict=True):
        dose = len(originals)
        others = spaced(np.flatnonzero(honest), round(2 * dose / SHARE))
        found = planted.followed_by(rest.take(others))
        matching = np.r_[planted.equal, equal[others]]
        surprise = _surprise(seen, found, matching)
        copies = chance.isolated(surprise)
        copies[:dose] &= ~(planted.equal & seen.crowded)
        copies[:dose] |= np.isin(originals, marked)
        missed = planted.equal & ~copies[:dose]
        missed[missed] = ~seen.ordinary[originals[missed]]
        if missed.any():
            n_repeats = seen.n_repeats + int(np.count_nonzero(planted.equal))
            apart = (copies | (surprise > _APART))[matching]
            expected = seen.chance_if_planted * seen.unseen
            copies[:dose] |= missed & _too_many(n_repeats, expected, apart)
        if not within and seen.unseen == 1 and not copies[:dose].all():
            times = np.r_[np.ones(dose, dtype=np.intp), seen.times[others]]
            copies |= np.logical_or(*_excesses(seen, found, times)[:2])
        shares.setdefault(kind, []).append(float(copies[:dose].mean()))
    return {kind: float(np.mean(each)) for kind, each in shares.items()}


def _shares(rows: IntArray, found: Neighbours) -> FloatArray:
    """A half for rows that are each other's best match, and otherwise 1."""
    best = found.rows[:, 0]
    place = np.minimum(rows.searchsorted(best), len(rows) - 1)
    return np.where((rows[place] == best) & (best[place] == rows), 0.5, 1)


def _prominences(found: Neighbours, equal: BoolArray) -> FloatArray:
    with_own = np.column_stack([found.own, found.scores[:, :-1]])
    return chance.prominences(np.where(equal[:, None], with_own, found.scores), found.own)


def _surprise(seen: Survey, found: Neighbours, equal: BoolArray, size: int = 1) -> FloatArray:
    """Each match's isolation. It is 0 where there are too few rows to show near misses."""
    surprise = chance.isolation(found, equal, seen.scales, size) - np.log(seen.unseen)
    return np.where(found.rows[:, -1] >= 0, surprise, 0)


def _fingerprinted(seen: Survey, rows: IntArray) -> BoolArray:
    if not len(rows):
        return np.zeros(0, dtype=np.bool_)
    cells, numeric = seen.cells.values[rows], seen.cells.numeric
    found = chance.fingerprinted(cells, seen.distinct, numeric, unrepeated=seen.unrepeated)
    if seen.unrepeated and not found.all() and chance.identified_twice(seen.distinct, numeric):
        found |= ~np.isnan(cells).any(axis=1)
    return found


def _unexplained(
    seen: Survey, rows: IntArray, found: Neighbours, equal: BoolArray, *, rare: bool
) -> BoolArray:
    """Equal rows that lack the signs of a coincidence: near misses, and other repeats."""
    apart = (_surprise(seen, found, equal) > _APART) & (not seen.crowded)
    return equal & ~seen.ordinary[rows] & (apart | rare)


def _beyond_chance(seen: Survey, rows: IntArray, found: Neighbours, equal: BoolArray) -> BoolArray:
    """The matches that are copies even if the table was divided at random."""
    surprise = _surprise(seen, found, equal)
    candidates = equal & ~seen.ordinary[rows]
    surprise[equal & ~candidates] = 0
    copies = chance.isolated(surprise)
    if not candidates.any():
        return copies
    copies &= ~(candidates & seen.crowded)
    copies[candidates] |= _fingerprinted(seen, rows[candidates])
    apart = (copies | (surprise > _APART))[candidates]
    return copies | (candidates & _too_many(seen.n_repeats, seen.chance * seen.unseen, apart))


def _too_many(n_repeats: int, expected: float, apart: BoolArray) -> bool:
    """Whether far more rows repeat than chance explains. Only those that stand `apart` count."""
    return bool(n_repeats * apart.mean() >= _OVER_CHANCE * expected)


def _families(seen: Survey, found: Neighbours) -> IntArray:
    """How many near matches of each row stand apart together; 0 if there are no families."""
    near = np.zeros(len(found.own), dtype=np.bool_)
    leads = -np.diff(found.scores[:, : _FAMILY + 1], axis=1)
    # A family of strangers stands apart too, but is nearer to the other rows than to an equal one.
    close = leads > found.own[:, None] - found.scores[:, :_FAMILY]
    surprises = np.array([_surprise(seen, found, near, k + 1) for k in range(_FAMILY)]) * close.T
    surprises -= np.log(_FAMILY)
    many = np.mean(surprises.max(axis=0) > _APART) >= _IN_FAMILIES
    if not (many or chance.isolated(surprises[1:].max(axis=0)).any()):
        return np.zeros(len(near), dtype=np.intp)
    # Other families make a row's own tail look long, so the table's scale decides who belongs.
    close[:, 0] = True  # A lone match is no family of strangers.
    leads *= close / seen.scales[-1]
    apart = chance.discoveries(leads.max(axis=1) - np.log(seen.unseen * _FAMILY), _JOINED)
    return np.asarray((apart & (found.rows[:, -1] >= 0)) * (leads.argmax(axis=1) + 1))


def row_copies(table: RowTable, *, planting: bool = False) -> RowCopies:
    """Search the table. With `planting`, also measure what the search would find."""
    keys = row_keys(table)
    found = _searched(cells_of(table, keys), table, planting=planting)
    if planting and keys and found.blind and not found.unlike:
        # An exact copy would bring its key along, which then would repeat and be compared.
        keyed = _searched(cells_of(table, keys, with_keys=True), table, planting=True)
        found = replace(found, sensitivity=keyed.sensitivity)
    texts = [feature.kind == "text" for feature in table.features]
    if all(texts) or (any(texts) and found.blind):
        found = replace(found, sensitivity={})  # It is the search of texts that would find a copy.
    return replace(found, keys=tuple(key.name for key in keys))


def copy_pairs(table: RowTable, *, doubtful: bool = False) -> Pairs:
    """Every copy of a row, or of a cell's content; with `doubtful`, suspected ones too."""
    if not table.features or table.n < 2:
        return joined([])
    found = row_copies(table)
    rows = [found.copies, *[found.doubtful] * doubtful] if found.correspond else []
    return joined([*rows, content_pairs(table)])


def equal_copies(table: RowTable, found: RowCopies) -> tuple[Pairs, Pairs]:
    """The rows that equal a reference in every feature, and the copies among them."""
    equal = table.equal_pairs
    copied = np.isin(equal.rows, found.copies.rows)
    if not copied.all():
        # To the search of rows, a text is one value, however unlikely its words are to recur.
        copied |= np.isin(equal.rows, content_pairs(table).rows)
    return equal, equal.take(copied)


def only_copies_are_equal(table: RowTable) -> bool:
    """Whether the rows have so much detail that equal ones are copies, whatever a search finds."""
    equal = table.equal_pairs
    if np.bincount(table.original)[equal.partners].max(initial=0) >= _FREQUENT:
        return False
    train, test = np.split(table.distinct, [table.distinct.searchsorted(table.n_references)])
    known = np.union1d(spaced(train, SAMPLE // 2), equal.partners)
    rows = np.r_[known, spaced(test, SAMPLE // 2)]
    some = RowTable([f.take(rows) for f in table.features], len(rows), len(known), len(known))
    cells = cells_of(some, row_keys(some))
    if not cells.names or cells.unlike().any():
        return False
    marked = chance.fingerprinted(cells.values, cells.values, cells.numeric, unrepeated=False)
    return bool(marked.all())


def _searched(cells: Cells, table: RowTable, *, planting: bool) -> RowCopies:
    if not cells.names:
        return RowCopies(joined([]), joined([]), sensitivity={"exact": 0.0})
    if table.within:
        return _within(survey(cells, table.seed, planting=planting))
    lags = lag_columns(table)
    unlike = cells.unlike() & ~np.isin(cells.names, lags)  # Lags may drift, but share one scale.
    seen = survey(cells.columns(~unlike), table.seed, planting=planting)
    if (unlike & cells.numeric).any() and (converted := _in_training_units(cells, unlike, seen)):
        cells, unlike = converted
        seen = survey(cells.columns(~unlike), table.seed, planting=planting)
    return _across(
        replace(seen, unseen=table.unseen, overlapping=bool(lags)), cells.columns(unlike)
    )


def _across(seen: Survey, left_out: Cells) -> RowCopies:
    """Judge the test rows. `left_out` has the columns that are unlike in the two sets."""
    n, found = seen.cells.n_train, seen.of_sought
    copies = _beyond_chance(seen, seen.sought, found, found.equal)
    doubtful, n_excess = (_families(seen, found) > 0) & ~found.equal, 0
    if seen.unseen == 1:  # An excerpt holds more than its share of matches.
        more, weak, n_excess = _excesses(seen, found, seen.times)
        copies, doubtful = copies | more, doubtful | weak
    lone = _unexplained(seen, seen.sought, found, found.equal, rare=seen.unrepeated) & ~copies
    place = seen.sought.searchsorted(seen.first[n:])
    pairs = Pairs(np.arange(n, len(seen.first)), _partners(seen)[place])
    is_new = seen.first[n:] == pairs.rows
    return RowCopies(
        pairs.take(copies[place]),
        pairs.take((doubtful & ~copies)[place]),
        n_excess,
        int(np.count_nonzero(lone[place])),
        unlike=tuple(dict.fromkeys(left_out.names)),
        correspond=not left_out.names
        or _correspond(left_out, pairs.take((copies | doubtful)[place])),
        sensitivity=_sensitivity(seen, ~copies & ~doubtful) if seen.cells.names else {"exact": 0.0},
        nearest=np.where(is_new[:, None], found.rows[place], -1),
    )


def _within(seen: Survey) -> RowCopies:
    """Judge one set's rows against each other, where only a model of chance can tell."""
    rows, found = seen.controls, seen.of_controls
    repeated = seen.counts[rows] > 1
    copied = _beyond_chance(seen, rows, found, repeated)
    surprise = _surprise(seen, found, rows < 0)
    near = chance.isolated(surprise)
    sizes = np.maximum(_families(seen, found), chance.isolated(surprise, _JOINED))

    def linked(equal: BoolArray, n_partners: AnyArray) -> Pairs:
        repeats = Pairs(np.arange(len(seen.first)), seen.first)
        repeats = repeats.take(np.isin(seen.first, rows[equal]) & (repeats.rows != seen.first))
        which, rank = np.nonzero(np.arange(DEPTH) < n_partners[:, None])
        return joined([repeats, Pairs(rows[which], found.rows[which, rank])])

    rare = len(seen.first) - len(rows) <= _FAMILY  # A split could leave no repeat in training.
    lone = _unexplained(seen, rows, found, repeated, rare=rare)
    return RowCopies(
        linked(copied | near, near),
        linked((sizes > 0) | lone, sizes),
        sensitivity=_sensitivity(seen, ~copied & ~near),
        nearest=np.where(repeated[:, None], -1, found.rows)[rows.searchsorted(seen.first)],
    )


def _partners(seen: Survey) -> IntArray:
    return np.where(seen.sought < seen.cells.n_train, seen.sought, seen.of_sought.rows[:, 0])


def _in_training_units(
    cells: Cells, unlike: BoolArray, seen: Survey
) -> tuple[Cells, BoolArray] | None:
    """Convert the unlike numbers whose values lie on a line, in the pairs that match best."""
    n, values, left = cells.n_train, cells.values.copy(), unlike.copy()
    best = np.argsort(-_prominences(seen.of_sought, seen.sought < n)[0])[:_LINE_PAIRS]
    firsts = n + np.unique(seen.first[n:], return_index=True)[1]
    for j in np.flatnonzero(unlike & cells.numeric):
        x, y = values[firsts[best], j], values[_partners(seen)[best], j]
        once = np.unique(x, return_index=True)[1]
        x, y, close = x[once], y[once], np.nanstd(values[:n, j]) * WIDTH**3
        a, b = np.triu_indices(len(x), 1)
        slopes = (y[b] - y[a]) / (x[b] - x[a])
        on_line = np.abs(y[a, None] + slopes[:, None] * (x - x[a, None]) - y) < close
        votes = on_line.sum(axis=1) * (slopes > 0)
        if votes.max(initial=0) >= _ON_LINE:
            line = votes.argmax()
            mapped = y[a[line]] + slopes[line] * (values[n:, j] - x[a[line]])
            levels = np.unique(values[:n, j])
            nearest = levels[np.minimum(levels.searchsorted(mapped - close), len(levels) - 1)]
            values[n:, j] = np.where(np.abs(nearest - mapped) < close, nearest, mapped)
            left[j] = False
    converted = replace(cells, values=values)
    # A shift, as of later years, is a line too, but only other units make the two sides alike.
    return (
        (converted, left) if (left != unlike).any() and (converted.unlike() == left).all() else None
    )


def _correspond(cells: Cells, found: Pairs) -> bool:
    """Whether the columns that were left out vary together in the pairs, as recoded ones do."""
    verdicts = []
    for column, numeric in zip(cells.values.T, cells.numeric, strict=True):
        pairs = np.column_stack([column[found.rows], column[found.partners]])
        pairs = pairs[np.isfinite(pairs).all(axis=1)]
        fewest = min(len(np.unique(side)) for side in pairs.T)
        if fewest > 1 and numeric:
            verdicts.append(abs(np.corrcoef(pairs.T)[0, 1]) > 0.9)
        elif fewest > 1:
            verdicts.append(len(np.unique(pairs, axis=0)) * 0.9 <= fewest)
    return bool(verdicts) and all(verdicts)
