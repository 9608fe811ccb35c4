"""The path of a query with fixed shapes throughout, as CUDA graphs and ONNX need it."""
