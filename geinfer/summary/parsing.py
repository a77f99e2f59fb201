"""Reading a requirement from its text. It is matched against a pattern and never evaluated."""

import math
import re
from dataclasses import replace
from decimal import Decimal
from typing import cast

from geinfer.errors import InputError
from geinfer.records.requirements import NO_LEAKAGE, Limit, Relation

_LIMIT = re.compile(
    r"""(?P<metric>[^\W\d][\w.-]* (?:\([^()<>]*\))?) \s*
    (?P<relation><=|>=|<|>) \s*
    (?P<number>[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]{1,3})?) \s* (?P<percent>%)?
    (?P<every_slice>,?\s+(?:(?:for|in|on)\s+(?:every|each|all)|per)\s+slices?)?""",
    re.VERBOSE | re.IGNORECASE,
)


def parse_requirement(text: object) -> Limit | None:
    """The limit that the text states, with its metric as written; None for "no leakage"."""
    words = " ".join(text.split()) if isinstance(text, str) else ""
    if words.lower() in (NO_LEAKAGE, "no leakage found", "no leak", "no leaks"):
        return None
    found = _LIMIT.fullmatch(words.replace("\u2264", "<=").replace("\u2265", ">="))
    # Decimal, so that 7% is exactly the number that 0.07 is.
    threshold = float(Decimal(found["number"]) / (100 if found["percent"] else 1)) if found else 0
    if found is None or not math.isfinite(threshold):
        raise InputError(
            f"Can't read the requirement {text!r:.200}. Write a metric, one of < <= > >=, and a "
            "number, as in 'error < 0.04', 'error < 4%' or 'auc >= 0.8 for every slice'; or "
            f"write {NO_LEAKAGE!r}. Give each requirement on its own."
        )
    if found["metric"].lower().startswith("neg_"):
        raise InputError(
            f"In {text!r:.200}, neg_ leaves the sign in doubt, since losses are reported as "
            "positive numbers. Write a limit on the loss itself, as in 'mse < 2'."
        )
    return Limit(
        metric=found["metric"],
        relation=cast(Relation, found["relation"]),
        threshold=threshold,
        every_slice=found["every_slice"] is not None,
    )


def states(text: str, limit: Limit) -> bool:
    """Whether the text is that of this limit, whichever way it spells the metric."""
    try:
        parsed = parse_requirement(text)
    except InputError:
        return False
    return parsed is not None and replace(parsed, metric=limit.metric) == limit
