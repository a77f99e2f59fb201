"""Statistics whose rows stay in their partitions, and answer with totals."""
