"""What the node is taught while it runs, and the models that come of that."""
