"""An analysis as a page that a person reads, and as files."""
