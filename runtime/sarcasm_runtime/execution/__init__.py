"""Running ONNX graphs on a device."""
