"""The analysis of a table beyond memory: choices are made on a sample, and Dask carries them to all rows."""

try:
    import dask.array  # noqa: F401
    import distributed  # noqa: F401
except ImportError as error:
    raise ModuleNotFoundError(
        'A table in many files, or one too large for memory, needs Dask: pip install "covey[dask]".'
    ) from error
