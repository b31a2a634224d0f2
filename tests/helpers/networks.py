"""Small ONNX models with the interface of a particle transformer, whose outputs are known."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

INPUTS = {"features": ["pt / jet_pt * dr", "log(pt)", "1"], "mask": ["mask"]}
WEIGHTS = np.array([[10, 0, -10], [0, 0.01, 0], [0, 0, 0.02]], dtype=np.float32)


def save_graph(graph, path, **options):
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, path, **options)
    return str(path)


def write_model(path, batch="N", length="P", feature_axis=1, weights=WEIGHTS, **save_options):
    """`hidden` is the sum of the masked features, and `softmax` that of `logits`."""

    def describe_input(name, feature_count, element_type):
        shape = [batch, length]
        shape.insert(feature_axis, feature_count)
        return helper.make_tensor_value_info(name, element_type, shape)

    nodes = [
        helper.make_node("Cast", ["mask"], ["factor"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["features", "factor"], ["masked"]),
        helper.make_node("ReduceSum", ["masked", "axis"], ["hidden"], keepdims=0),
        helper.make_node("MatMul", ["hidden", "weights"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["softmax"]),
    ]
    graph = helper.make_graph(
        nodes,
        "tagger",
        [
            describe_input("features", 3, TensorProto.FLOAT),
            describe_input("mask", 1, TensorProto.BOOL),
        ],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, 3])
            for name in ("softmax", "logits", "hidden")
        ],
        [
            helper.make_tensor("axis", TensorProto.INT64, [1], [3 - feature_axis]),
            numpy_helper.from_array(weights, "weights"),
        ],
    )
    return save_graph(graph, path, **save_options)


def write_identity_model(path, shapes, sources):
    """Each input has the output `<name>_copy`, and `sources` names the input of further ones."""
    sources = sources | {f"{name}_copy": name for name in shapes}

    def describe_tensor(name, shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", *shape])

    graph = helper.make_graph(
        [helper.make_node("Identity", [source], [name]) for name, source in sources.items()],
        "identity",
        [describe_tensor(name, shape) for name, shape in shapes.items()],
        [describe_tensor(name, shapes[source]) for name, source in sources.items()],
    )
    save_graph(graph, path)
