"""Cells become numbers, dates and words. The result depends on the cell and its column's rule alone."""
