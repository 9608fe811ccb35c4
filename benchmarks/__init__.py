"""The commands behind every published figure. Run them from the repository root, as `python -m benchmarks.NAME`."""
