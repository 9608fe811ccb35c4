# PHIER under the paper's protocol: 200 labels for each seen state.
format_version: 1
backbone_revision: 7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed
epochs: 12
