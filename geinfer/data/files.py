# TRANSITIONAL
from geinfer.data.frames import read_deferring as read_deferring


def read(path: str) -> object:
    """Use `bind_features`."""
    from geinfer.io.context import require_settled

    frame = read_deferring(path)
    require_settled(frame, *frame.attrs["geinfer"]["ambiguous"])
    return frame
