"""Resampling plans, fitting, and the table of out-of-fold results."""
