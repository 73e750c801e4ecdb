"""The ONNX exporter, which is a plugin like any other."""

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    target = "seqfw_onnx.exporter:OnnxExporter"
    return [Registration("exporter", "onnx", target, "One verified ONNX file, from raw text to the answer")]
