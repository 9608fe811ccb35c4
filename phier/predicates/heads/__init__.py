"""PHIER's heads over a scene. A model has one, which is chosen when it is loaded."""
