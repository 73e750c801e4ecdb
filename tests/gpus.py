"""Imitations of a GPU, for PyTorch and for onnxruntime."""

import numpy as np
import onnx
import onnx_ir as ir
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import toys
from seqfw.prediction.file import OnnxModel
from seqfw_onnx.building import Builder
from seqfw_onnx.optimization import finish

STAND_IN = torch.device("cpu", 1)

_PROPERTIES = {"device": STAND_IN, "is_cuda": True, "is_cpu": False}
_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "new_tensor"}
_RECURRENT = {"lstm", "gru", "rnn_tanh", "rnn_relu"}


def _is_there(tensor):
    return hasattr((tensor._values() if tensor.is_sparse else tensor).untyped_storage(), "on_stand_in")


def _tensors(nested):
    return [leaf for leaf in tree_leaves(nested) if isinstance(leaf, Tensor)]


def _placed(result, there=True):
    for tensor in _tensors(result) if there else ():
        (tensor._values() if tensor.is_sparse else tensor).untyped_storage().on_stand_in = True
    return result


class StandInDevice(TorchFunctionMode):
    """Makes `STAND_IN` a device of its own. Its tensors are the CPU's, with a mark on their storage.

    As with CUDA, they do not mix with others nor turn into arrays, and autocast gives recurrent kernels fp16.
    """

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, func.__name__
        given = _tensors((args, kwargs))
        there = any(map(_is_there, given))
        if name == "__get__":
            if there and func.__self__.__name__ in _PROPERTIES:
                return _PROPERTIES[func.__self__.__name__]
            return _placed(func(*args), there)
        if name in ("to", "cpu", "as_tensor", "tensor"):
            return self._moved(func, args, kwargs)
        if name in _MAY_MIX:
            return _placed(func(*args, **kwargs), name == "new_tensor" and _is_there(args[0]))
        if there and name in ("numpy", "__array__"):
            raise TypeError("A tensor of the stand-in device was turned into an array.")
        if name in ("__getitem__", "__setitem__") and _is_there(args[0]):
            given = []  # indexes and values are copied over
        if there and not all(_is_there(tensor) or not tensor.dim() for tensor in given):
            raise RuntimeError(f"{name} was given tensors on two devices.")
        result = func(*args, **kwargs)
        if there and name in _RECURRENT and torch.is_autocast_enabled("cpu"):
            result = tuple(part.half() for part in result)
        return _placed(result, there if kwargs.get("device") is None else kwargs["device"] == STAND_IN)

    def _moved(self, func, args, kwargs):
        was = isinstance(args[0], Tensor) and _is_there(args[0])
        goes = was and func.__name__ != "cpu"
        for target in (*args[1:], *kwargs.values()):
            if isinstance(target, Tensor):
                goes = _is_there(target)
            elif isinstance(target, str | torch.device):
                goes = torch.device(target) == STAND_IN
        result = func(*args, **kwargs)
        return _placed(result if goes == was else result.clone(), goes)


def assert_exact_with_cuda_sums(file, inputs):
    """onnxruntime's CUDA kernels reduce int64 as floating point. `ScatterElements` takes an integer's bits for a
    float's, which is right from 0 to 2⁵³ and never for int32, and `ReduceSum` converts. Here, the CPU is as lossy."""
    model = ir.from_proto(onnx.shape_inference.infer_shapes(onnx.load(file)))
    for graph in list(model.graphs()):
        build = Builder(graph, model.graph)
        for node in list(graph):
            if node.op_type == "ScatterElements" and node.attributes.get_string("reduction", "none") != "none":
                kind = node.inputs[0].dtype or node.outputs[0].dtype
                assert kind in (ir.DataType.FLOAT, ir.DataType.DOUBLE, ir.DataType.INT64), node
                for place in (0, 2) if kind == ir.DataType.INT64 else ():
                    node.replace_input_with(place, build.op("Mod", node.inputs[place], np.int64(2**53)))
            elif node.op_type in ("ReduceSum", "ReduceMax", "ReduceMin") and node.inputs[0].dtype == ir.DataType.INT64:
                rounded = build.op("Cast", node.inputs[0], to=ir.DataType.DOUBLE)
                node.replace_input_with(0, build.op("Cast", rounded, to=ir.DataType.INT64))
    model.graph.sort()
    finish(model)
    lossy = OnnxModel(file, "cpu", 1, ir.to_proto(model).SerializeToString())
    toys.assert_same_answers(lossy.predict(inputs), toys.load(file).predict(inputs), tolerance=1e-6)
