"""A loaded model, and the ways to run it: devices, 8-bit layers, CUDA graphs and ONNX."""
