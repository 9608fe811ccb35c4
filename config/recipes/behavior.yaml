# For frames recorded from OmniGibson's BEHAVIOR scenes with phier.omnigibson.Recorder; see docs/training.md.
# The paper's own model, which needs no masks, is the recipe `paper` with --data.
format_version: 1
dataset: data/behavior
encoder: open
skip_predicates: [Under, Contains, RightOf, OnRight]  # answered as converses
facts_per_frame: 48
epochs: 20
learning_rate: 4.0e-3
appearance_dropout: 0.25
colour_jitter: 0.15
mirror: true
loss:
  balance: 0.8
  predicate_balance: 0.5
calibration:
  max_error: 0.03
  frame_margin: 1
