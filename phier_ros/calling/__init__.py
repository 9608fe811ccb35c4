"""The parts of the client. Nothing here imports torch."""
