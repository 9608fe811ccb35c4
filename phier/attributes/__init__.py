"""LPR as it is served: attribute-object pairs for a frame, a region or a named object."""
