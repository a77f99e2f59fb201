"""Interval methods, which see only a statistic and a design."""
