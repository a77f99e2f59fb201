"""TRANSITIONAL: until the table of roles is in geinfer.data.roles."""

from types import SimpleNamespace

ROLE_NAMES = "id y_true y_pred y_prob y_score value weight group strata time positive where".split()
AUDITED_ROLES = ("id", "y_true", "group", "time", "y_pred", "y_prob", "y_score")
_SHAPES = {"y_prob": "per_class", "y_score": "per_class", "where": "filter"}
ROLES = {
    name: SimpleNamespace(
        help="", metavar="COLUMN", shape=_SHAPES.get(name), repeatable=name in _SHAPES
    )
    for name in ROLE_NAMES
}
