"""From frames to answers, on the one thread that runs the model."""
