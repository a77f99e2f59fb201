"""The public functions, and the only place that chooses between memory and Dask."""
