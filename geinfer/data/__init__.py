"""Reading, validating and aligning the caller's data."""
