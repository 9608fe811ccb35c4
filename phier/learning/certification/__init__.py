"""Bound the share of wrong answers, from labelled pictures that no lesson saw."""
