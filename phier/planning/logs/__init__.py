"""Labels from the log of what a robot has done."""
