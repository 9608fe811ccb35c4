"""Predicates taught from a few examples. Each is a weighted vote of short rules over what the frozen network sees."""
