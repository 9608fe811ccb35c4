"""From topics to fresh frames: cameras, their depth, the direction of up, and the user's own detections."""
