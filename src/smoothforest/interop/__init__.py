"""Other libraries' trees in; ONNX and C out."""
