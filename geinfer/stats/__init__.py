"""Statistics on arrays: a statistic, under a design, bounded by an interval method."""
