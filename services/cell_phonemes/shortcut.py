"""The network's layers as compiled kernels, for the few steps at a time that a microphone gives.

There torch spends more time between its operations than in them. The weights and the state are torch's own arrays.
"""

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cell_phonemes.network import SPAN, WIDTH, Block, Output, PhonemeNetwork, State, stem_input

Floats = NDArray[np.float32]
Layer = tuple[Floats, Floats]  # weight and bias


@numba.njit(cache=True, nogil=True, fastmath=True)
def linear(steps: Floats, layer: Layer) -> Floats:
    weight, bias = layer
    result = np.empty((len(steps), len(bias)), np.float32)
    for unit in range(len(bias)):
        for step in range(len(steps)):
            total = bias[unit]
            for source in range(weight.shape[1]):
                total += weight[unit, source] * steps[step, source]
            result[step, unit] = total
    return result


@numba.njit(cache=True, nogil=True)
def layer_norm(steps: Floats, layer: Layer) -> Floats:
    result = np.empty_like(steps)
    for step in range(len(steps)):
        mean, deviation = steps[step].mean(), np.sqrt(steps[step].var() + 1e-5)
        for unit in range(WIDTH):
            result[step, unit] = (steps[step, unit] - mean) / deviation * layer[0][unit] + layer[1][unit]
    return result


@numba.njit(cache=True, nogil=True)
def sigmoid(value: np.float32) -> np.float32:
    return np.float32(1 / (1 + np.exp(-value)))


@numba.njit(cache=True, nogil=True)
def block(joined: Floats, ahead: int, taps: Layer, norm: Layer, expand: Layer, contract: Layer) -> Floats:
    filtered = np.empty((len(joined) - SPAN + 1, WIDTH), np.float32)
    for step, unit in np.ndindex(filtered.shape):
        filtered[step, unit] = taps[1][unit]
        for shift in range(SPAN):
            filtered[step, unit] += joined[step + shift, unit] * taps[0][shift, unit]
    hidden = linear(layer_norm(filtered, norm), expand)
    for step, unit in np.ndindex(hidden.shape):
        hidden[step, unit] *= sigmoid(np.float32(hidden[step, unit]))
    return linear(hidden, contract) + joined[SPAN - 1 - ahead : len(joined) - ahead]


@numba.njit(cache=True, nogil=True)
def lstm(steps: Floats, memory: Floats, inward: Layer, around: Layer) -> Floats:
    """`memory` holds the output and the cell, and is updated in place."""
    driven, result = linear(steps, inward), np.empty_like(steps)
    for step in range(len(steps)):
        admit, keep, news, show = (driven[step] + linear(memory[:1], around)[0]).reshape(4, WIDTH)
        for unit in range(WIDTH):
            memory[1, unit] = sigmoid(keep[unit]) * memory[1, unit] + sigmoid(admit[unit]) * np.tanh(news[unit])
            result[step, unit] = memory[0, unit] = sigmoid(show[unit]) * np.tanh(memory[1, unit])
    return result


def arrays(weight: Tensor, bias: Tensor) -> Layer:
    return weight.detach().numpy(), bias.detach().numpy()


class Shortcut:
    """Does what PhonemeNetwork.forward does, for one stream that the network has begun."""

    def __init__(self, network: PhonemeNetwork) -> None:
        layers = {
            name: arrays(module.weight, module.bias)
            for name, module in network.named_modules()
            if isinstance(module, nn.Linear | nn.LayerNorm)
        }
        inward, around, inward_bias, around_bias = network.recurrent.parameters()
        self._layers, self._lstm = layers, (arrays(inward, inward_bias), arrays(around, around_bias))
        self._blocks = {
            name: (
                one.ahead,
                arrays(one.taps, one.offset),
                layers[f"{name}.norm"],
                layers[f"{name}.expand"],
                layers[f"{name}.contract"],
            )
            for name, one in network.named_modules()
            if isinstance(one, Block)
        }

    def __call__(self, filterbank: Tensor, state: State) -> Output:
        steps = linear(stem_input(filterbank, state).numpy()[0], self._layers["stem"])
        steps = self._through("local", steps, state)
        steps += lstm(layer_norm(steps, self._layers["recurrent_norm"]), state["recurrent"].numpy()[0], *self._lstm)
        steps = layer_norm(self._through("late", steps, state), self._layers["output_norm"])
        embedding = linear(steps, self._layers["embed"])
        embedding /= np.linalg.norm(embedding, axis=1, keepdims=True)
        scores = linear(steps, self._layers["output"]).reshape(1, filterbank.shape[1], -1)
        return Output(torch.from_numpy(scores), torch.from_numpy(embedding[None]))

    def _through(self, part: str, steps: Floats, state: State) -> Floats:
        for name, weights in self._blocks.items():
            if name.startswith(part):
                history = state[name].numpy()[0]
                joined = np.concatenate([history, steps])
                history[:] = joined[len(steps) :]
                steps = block(joined, *weights)
        return steps
