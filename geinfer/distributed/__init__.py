"""Estimates and audits of data that does not fit in memory, through Dask."""
