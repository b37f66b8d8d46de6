"""Metrics as objects, and the questions that methods ask of them."""
