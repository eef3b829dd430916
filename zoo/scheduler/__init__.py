"""Runs many jobs in parallel, in worker processes on this machine or on a Dask cluster."""
