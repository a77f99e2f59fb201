"""Validating partitioned rows, and putting each label beside its prediction."""
