"""The analysis of a table beyond memory: choices are made on a sample, and Dask carries them to all rows."""

import covey.tables.files.parts  # noqa: F401  (without Dask, it says how to install it)
