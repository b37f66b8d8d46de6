"""The tables on which the automatic choice is fitted and judged, and the scripts that do both."""
