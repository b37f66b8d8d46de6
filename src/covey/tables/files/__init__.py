"""Bytes become cells: one file for each format, and the search for the table on its page."""
