"""From the name of an object to the places in a frame where it may be."""
