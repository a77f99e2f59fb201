"""The audit for leakage, and splits that pass it."""
