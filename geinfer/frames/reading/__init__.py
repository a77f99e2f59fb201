"""Files as frames. `reader.read_table` is the way in; nothing here knows what a column is for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from geinfer.frames.files import read as read
    from geinfer.frames.files import read_deferring as read_deferring
    from geinfer.frames.reading.context import require_settled as require_settled


def __getattr__(name: str) -> Any:
    if name in ("read", "read_deferring", "require_settled"):
        return getattr(import_module("geinfer.frames.files"), name)
    raise AttributeError(name)
