"""Arguments in, files and terminal text out."""
