#!/usr/bin/env python3
"""Convert a small Keras network with tf2onnx, and compare the tool's results with TensorFlow's.

The network is channels-last with "same" padding, so the file has the transposes and uneven pads that tf2onnx is known
for. Its weights are random. Needs: pip install tensorflow-cpu tf2onnx
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import Tool, largest_difference, tool_parser

# isort: split
import keras
import tensorflow as tf
import tf2onnx

TOLERANCE = 1e-5


def network() -> Any:
    layers = keras.layers
    picture = keras.Input((None, None, 3))
    x = layers.Conv2D(16, 3, strides=2, padding="same", use_bias=False)(layers.Rescaling(2, -1)(picture))
    x = layers.ReLU(6)(layers.BatchNormalization(moving_mean_initializer="random_normal")(x))
    y = layers.DepthwiseConv2D(3, padding="same", activation="swish")(x)
    gate = layers.Conv2D(16, 1, activation="hard_sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(y))
    x = x + y * gate
    coarse = layers.Conv2D(8, 3, padding="same")(layers.MaxPooling2D(3, 2, padding="same")(x))
    coarse = keras.ops.gelu(coarse, approximate=True)  # tf2onnx writes the exact one with Erfc, which ONNX lacks
    x = layers.Concatenate()([x, layers.UpSampling2D(interpolation="bilinear")(coarse)])
    mask = layers.Conv2DTranspose(2, 3, strides=2, padding="same")(x)
    classes = layers.Dense(10, activation="softmax")(layers.LayerNormalization()(layers.GlobalMaxPooling2D()(x)))
    return keras.Model(picture, [mask, classes])


def main() -> int:
    options = tool_parser(__doc__).parse_args()
    keras.utils.set_random_seed(0)
    model, tool, errors = network(), Tool(options.tool, options.device), []
    signature = [tf.TensorSpec((None, None, None, 3), name="picture")]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        tf2onnx.convert.from_function(tf.function(model), signature, output_path=str(path))
        for shape in (1, 32, 32, 3), (2, 48, 20, 3):
            x = np.random.default_rng(0).random(shape, "float32")
            outputs, report = tool.run_model(path, {"picture": x}, [])
            errors.append(max(map(largest_difference, outputs, map(np.asarray, model(x)))))
            print(f"{options.device}, {shape}: largest difference {errors[-1]:.1e}, {report['launches']} launches")
    return int(max(errors) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
