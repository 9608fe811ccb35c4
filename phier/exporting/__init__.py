"""A model for a robot that is never online, and its graphs for other runtimes."""
