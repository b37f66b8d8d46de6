"""Choose variables, scale them, fill gaps and find outliers: fitted once, replayed on new rows."""
