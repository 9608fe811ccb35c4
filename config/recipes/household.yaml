# The shipped `household` model. Make its data with:
#   phier render household
#   phier render blocks
format_version: 1
dataset: [data/household, data/blocks]
encoder: open
backbone_revision: 7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed
detector_revision: cbc355fb364588351c5d51c7f74465e8e7ec6f72
skip_predicates: [Under, Contains, RightOf, OnRight]  # answered as converses, so the two can never disagree
backbone_share: 0.4
facts_per_frame: 48
epochs: 9
learning_rate: 4.0e-3
appearance_dropout: 0.25
colour_jitter: 0.15
mirror: true
loss:
  balance: 0.8
  predicate_balance: 0.5
  hidden_weight: 0.5
calibration:
  max_error: 0.03
  frame_margin: 1
