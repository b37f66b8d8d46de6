"""What the clusters are like: summaries, names, rules and the columns that matter."""
