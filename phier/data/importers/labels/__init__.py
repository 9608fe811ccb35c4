"""Boxes and facts from labelling tools: a reader for each format, and what they share."""
