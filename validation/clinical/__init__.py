"""The intervals and verdicts of a clinical or credit validation."""
