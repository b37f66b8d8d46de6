"""The steps in order, from a table to a `Result`, and the model that labels new rows."""
