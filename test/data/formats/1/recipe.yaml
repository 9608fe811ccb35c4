format_version: 1
encoder: open
epochs: 3
hierarchy: hierarchy.yaml
loss: {mask_weight: 2}
calibration: {frame_margin: null}
