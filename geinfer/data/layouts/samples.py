"""Several samples of each question: which column is the question, and what pass@k reads."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, IntArray
from geinfer.data.frames import Field, header_key, several_columns
from geinfer.data.keys import encode, is_constant_within
from geinfer.data.layouts.base import Layout, LayoutInput
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import VALUES, Assignment, Outcome, Values
from geinfer.data.roles import GROUP_ROLES, is_name
from geinfer.data.vectors import Vector, listed
from geinfer.errors import InputError
from geinfer.wording import counted

_SAMPLE_NAME = re.compile(
    r"(sample|epoch|attempt|trial|try|seed|run|rep|repeat|replicate|draw|rollout|generation"
    r"|completion)(_?(id|idx|index|no|num|number))?"
)
_NAME_THE_QUESTION = (
    "Name the question's column with group= (--group), or give id=[question, sample] "
    "(--id QUESTION --id SAMPLE)."
)


def names_samples(label: Hashable) -> bool:
    """Whether a column of this name counts the tries at one question."""
    return bool(_SAMPLE_NAME.fullmatch(header_key(label)))


def question_codes(question: AnyArray, strata: IntArray | None) -> IntArray:
    """Codes from 0. A name that recurs in another stratum is another question."""
    codes: IntArray = pd.factorize(question)[0]
    return codes if strata is None else pd.factorize(codes * (strata.max() + 1) + strata)[0]


@dataclass(frozen=True)
class Samples(Values):
    """`value` says whether a sample passed, and `question` which question it is of."""

    fewest: int
    """How many samples each question needs."""

    name = "samples"
    sampled = True

    def settled(self, y_true: Field | None, predicted: Sequence[Field]) -> Outcome:
        """The samples are values like any others."""
        return VALUES

    def completed(
        self, data: Observations, assignment: Assignment, cells: Callable[[Field], Vector]
    ) -> Observations:
        """Add the questions: the groups, unless the id shows several questions within them."""
        fields, values = assignment.fields, present(data.value)
        if data.proxy is not None:
            raise InputError("pass@k needs every sample's true result. Leave out proxy=.")
        if data.group is None:
            raise InputError(
                f"pass@k needs to know which question each sample answers. {_NAME_THE_QUESTION}"
            )
        scored = values if data.unscored is None else values[~data.unscored]
        if len(partial := np.setdiff1d(scored, (0, 1))):
            raise InputError(
                f"pass@k needs each sample to pass (1) or fail (0), and "
                f"{assignment.predicted[0].name} also has {listed(partial)}. Give a row for each "
                'sample; to average scores, use metric="mean".'
            )
        question = _names(cells(fields["group"]))
        strata = fields["strata"].labels if "strata" in fields else ()
        key = [p for p in (fields["id"].parts if "id" in fields else ()) if p.label not in strata]
        if len(key) == 2:
            codes = question_codes(first := _names(cells(key[0])), data.strata)
            if codes.max() + 1 < data.n and is_constant_within(codes, data.group):
                question = first
        codes = question_codes(question, data.strata)
        for role in ("weight", "time"):
            if role in fields and not is_constant_within(codes, getattr(data, role)):
                raise InputError(
                    f"pass@k pools a question's samples, and {fields[role].name} differs between "
                    f"them. Give each question one {role}, or leave {role}= out."
                )
        counts = np.bincount(codes)
        if (short := counts[codes] < self.fewest).any():
            raise InputError(
                f"pass@{self.fewest} needs at least {self.fewest} samples of each question, and "
                f"{int((counts < self.fewest).sum()):,} of {counted(len(counts), 'question')} "
                f"have fewer: {listed(pd.unique(question[short]))}. Choose k={counts.min()} or "
                "less, or draw more samples."
            )
        return replace(data, question=question)


def _names(cells: Vector) -> AnyArray:
    keys = encode(cells, kind="groups")
    names: AnyArray = keys.values[keys.codes[0]]
    return names


def with_questions(inputs: LayoutInput, layout: Layout) -> Layout:
    """For a metric of samples, the first column of a two-column id is the group by default."""
    if not inputs.outcome.sampled:
        return layout
    given = inputs.given
    if GROUP_ROLES[1] in given:
        raise InputError(
            "pass@k takes one group=. For questions within larger units, give "
            "id=[question, sample], and the larger unit as group=."
        )
    key = several_columns(given.get("id"), (inputs.predictions, inputs.labels))
    key = [p for p in key if not (is_name(p) and is_name(s := given.get("strata")) and p == s)]
    if "group" in given or layout.roles.get("group") is not None or len(key) != 2:
        return layout
    if [is_name(part) and names_samples(part) for part in key] == [True, False]:
        raise InputError(
            f"The id starts with {key[0]!r}, which may count a question's samples. "
            + _NAME_THE_QUESTION
        )
    return replace(layout, roles={**layout.roles, "group": key[0]})
