"""What the node publishes beside its answers: objects, markers, a picture and diagnostics."""
