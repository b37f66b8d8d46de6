"""Files and data frames become a `Table`: typed columns, each with a role."""
