# The paper's settings for UT-Zappos. It gives no optimiser settings or layer widths, so the last four keys are ours,
# and untried on this benchmark.
format_version: 1
backbone: open_clip:ViT-L-14:openai
prompts: {state: "a photo of {}", object: "a photo of {}", composition: "a photo of {}"}
alpha: 0.7
lambda1: 3.0
lambda2: 1.0
width: 192
steps: 16000
learning_rate: 1.0e-4
label_smoothing: 0.0
