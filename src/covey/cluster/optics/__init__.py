"""OPTICS: an order of the rows in which the clusters of every density are valleys."""
