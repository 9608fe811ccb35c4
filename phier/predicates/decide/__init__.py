"""From scores to TRUE, FALSE and UNKNOWN: the only place that says which."""
