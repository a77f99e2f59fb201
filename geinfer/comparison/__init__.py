"""Paired comparisons, ranks, and the choice of the best model."""
