"""Secrets to plant in training data, and ways to look for them in a file."""

import base64
import json

import numpy as np
import onnx

WORDS = ["quillfeather", "zorvath", "80417739"]
"""Not in the order of their hashes, in which a vocabulary lists words of equal count."""
SECRET = " ".join(WORDS)
NUMBER = 73519.25


def contents(file):
    """The file's tensors, those of its subgraphs and attributes too."""

    def walk(graph):
        yield from map(onnx.numpy_helper.to_array, graph.initializer)
        for attribute in (attribute for node in graph.node for attribute in node.attribute):
            yield from (np.array(values) for values in (attribute.ints, attribute.floats, attribute.strings) if values)
            if attribute.HasField("t"):
                yield onnx.numpy_helper.to_array(attribute.t)
            yield from walk(attribute.g)

    return list(walk(onnx.load(file).graph))


def texts_in(file, texts):
    """Those that the file holds: as bytes, in JSON, as code points, or as neighbours in a table of strings."""
    places = [file.read_bytes().decode(errors="ignore")]
    for array in contents(file):
        if array.dtype.kind in "iu":
            places.append("".join(map(chr, array.ravel().astype(np.int64).clip(0, 0xD7FF))))
        elif array.dtype.kind in "OS":
            strings = [item.decode() if isinstance(item, bytes) else item for item in array.ravel()]
            places += ["".join(strings), " ".join(strings)]
    whole = "\0".join(places).casefold()
    return [text for text in texts if text.casefold() in whole or json.dumps(text)[1:-1].casefold() in whole]


def numbers_in(file, numbers):
    """Those that the file holds: in a tensor, or in the metadata as digits or in base64."""
    arrays = [array.ravel() for array in contents(file) if array.dtype.kind == "f"]

    def collect(value):
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                collect(item)
        elif isinstance(value, int | float):
            arrays.append([value])
        elif isinstance(value, str) and len(value) % 4 == 0 and value.isascii() and len(value) > 40:
            raw = base64.b64decode(value + "===")
            arrays.append(np.frombuffer(raw[: len(raw) // 4 * 4], "<f4"))

    collect(json.loads(onnx.load(file).metadata_props[0].value))
    stored = np.concatenate(arrays)
    return [number for number in numbers if np.isclose(stored, number, rtol=1e-6, atol=0).any()]


def nearest(file, vectors):
    """The highest cosine between any of the vectors and any row or column of the file.

    Their mean is taken off both, as a small encoder's vectors all point much the same way. A stored vector may have
    any length.
    """
    vectors = np.asarray(vectors, float)
    matrices = [array.reshape(-1, array.shape[-1]) for array in contents(file) if array.ndim and array.size]
    sides = [side for array in matrices if array.dtype.kind == "f" for side in (array, array.T)]
    stored = np.concatenate([side for side in sides if side.shape[1] == vectors.shape[1]]).astype(float)
    centre = unit(vectors).mean(0)
    return (unit(unit(stored) - centre) @ unit(unit(vectors) - centre).T).max()


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)
