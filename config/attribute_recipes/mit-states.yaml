# The paper's settings for MIT-States. It gives no optimiser settings or layer widths, so the last four keys are ours,
# and untried on this benchmark.
format_version: 1
backbone: open_clip:ViT-L-14:openai
prompts: {state: "a photo of {}", object: "a photo of {}", composition: "a photo of {}"}
alpha: 0.4
lambda1: 2.0
lambda2: 1.5
width: 192
steps: 16000
learning_rate: 1.0e-4
label_smoothing: 0.0
