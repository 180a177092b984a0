"""Running work on Dask."""
