# The shipped `calvin` model. Make its data with:
#   phier render calvin --assets CALVIN_ENV --out data/calvin
# config/README.md lists every key.
format_version: 1
dataset: data/calvin
backbone_revision: 7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed
