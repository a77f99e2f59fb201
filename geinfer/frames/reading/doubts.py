from geinfer.frames.reading.context import require_settled as require_settled
