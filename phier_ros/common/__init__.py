"""What the node and its callers share: errors, parameters, queries, and instances as messages."""
