"""Data that is read a chunk at a time: Dask collections, and memory maps that need converting.

Only the modules whose names start with `dask_` import Dask.
"""
