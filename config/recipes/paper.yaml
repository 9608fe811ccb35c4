# The paper's own model and settings (its sections 3 and 5.1). It trains the encoders too, which needs a GPU.
# With `train_encoders: false` it trains on a CPU, from cached features.
format_version: 1
dataset: data/calvin
encoder: pixel
backbone: open_clip:ViT-B-32-quickgelu:openai
image_encoder: google/vit-base-patch16-224
train_encoders: true
epochs: 50
batch_size: 8
learning_rate: 1.0e-4
colour_jitter: 0
loss:
  triplet_weight: 0.05
  triplet_margin: 10
  norm_weight: 1
  norm_margin: 0.1
  mask_weight: 0
  hidden_weight: 0
