"""The models that read words and tags, with neither numpy nor ONNX Runtime."""
