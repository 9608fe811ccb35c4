# The shipped household recipe, for the protocol's few labels: every frame gets a backbone pass and teaches its masks.
format_version: 1
encoder: open
backbone_revision: 7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed
detector_revision: cbc355fb364588351c5d51c7f74465e8e7ec6f72
unlabelled_masks: true
epochs: 24
learning_rate: 4.0e-3
appearance_dropout: 0.25
colour_jitter: 0.15
zoom: 0.15
mirror: true
calibration:
  max_error: 0.03
