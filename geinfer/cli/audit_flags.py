"""The audit's flags, given to a command by one decorator.

@audits
def command(..., *, audit_options: AuditOptions) -> None:
    geinfer.estimate(..., **audit_options)
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import typer

from geinfer.cli.shared_flags import with_flags


def _flag(name: str, metavar: str, description: str) -> Any:
    return typer.Option(name, metavar=metavar, help=description, show_default=False)


Features: TypeAlias = Annotated[
    list[str] | None, _flag("--features", "COLUMN", "Compare only this column. May be repeated.")
]
Ignore: TypeAlias = Annotated[
    list[str] | None, _flag("--ignore", "COLUMN", "Don't compare this column. May be repeated.")
]
Text: TypeAlias = Annotated[
    list[str] | None, _flag("--text", "COLUMN", "A column of prose; by default, long strings are.")
]
Embargo: TypeAlias = Annotated[
    str | None, _flag("--embargo", "GAP", "The gap between training and test times: 3, or 7D.")
]

_FLAGS = {
    "checks": Annotated[
        list[str] | None,
        _flag(
            "--checks",
            "NAME",
            "Run only this check; may be repeated. ids, exact_copies, near_copies, text, "
            "embeddings, groups, time_order, target, entities, predictions, test_copies or shift.",
        ),
    ],
    "features": Features,
    "ignore": Ignore,
    "text": Text,
    "embeddings": Annotated[
        list[str] | None,
        _flag("--embeddings", "COLUMN", "A column of vectors, or one of several numeric columns."),
    ],
    "min_cosine": Annotated[
        float | None, _flag("--min-cosine", "NUMBER", "Flag every embedding that is this close.")
    ],
    "embargo": Embargo,
    "accept": Annotated[
        list[str] | None,
        _flag("--accept", "NAME", "A check whose suspicion you have looked into. May be repeated."),
    ],
}


def audits(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's `audit_options` parameter with the audit's flags."""
    return with_flags(command, "audit_options", _FLAGS, dict)
