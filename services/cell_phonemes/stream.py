"""Runs the network over one stream, and takes its look-ahead delay out again."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from cell_phonemes.network import BANDS, DELAY_STEPS, EMBEDDING_SIZE, FRAMES_PER_STEP, PhonemeNetwork, State
from cell_phonemes.shortcut import Shortcut

BLOCK_FRAMES = 1000  # longer input goes through in blocks, which bounds the memory
SHORTCUT_FRAMES = 30  # up to this many, the compiled kernels are quicker than torch
QUIET = -27.0  # log-mel of digital silence, which follows the end of a stream
LOUDEST = 50.0  # beyond any sound; a larger log-mel would overflow, and deafen the rest of the stream


class Heard(NamedTuple):
    """The network's output for whole steps, in time with the sound."""

    states: NDArray[np.float32]  # (frames, states) posteriors
    embedding: NDArray[np.float32]  # (steps, EMBEDDING_SIZE)


class NetworkStream:
    def __init__(self, network: PhonemeNetwork) -> None:
        self._network = network
        self._state: State = {}
        self._odd_frame = np.zeros((0, BANDS), np.float32)
        self._steps_to_skip = DELAY_STEPS

    @cached_property
    def _shortcut(self) -> Shortcut:
        return Shortcut(self._network)

    @torch.inference_mode()
    def push(self, filterbank: NDArray[np.floating], last: bool = False) -> Heard:
        """What these frames settle. The last call gives the rest, rounded up to a whole step."""
        frames = np.concatenate([self._odd_frame, np.minimum(filterbank, LOUDEST)], dtype=np.float32)
        if last:
            padding = -len(frames) % FRAMES_PER_STEP + DELAY_STEPS * FRAMES_PER_STEP
            frames = np.pad(frames, ((0, padding), (0, 0)), constant_values=QUIET)
        steps = len(frames) // FRAMES_PER_STEP
        frames, self._odd_frame = np.split(frames, [steps * FRAMES_PER_STEP])
        states = np.empty((len(frames), self._network.states), np.float32)
        embedding = np.empty((steps, EMBEDDING_SIZE), np.float32)
        for first in range(0, len(frames), BLOCK_FRAMES):
            after = first + BLOCK_FRAMES
            forward = self._shortcut if self._state and not last and len(frames) <= SHORTCUT_FRAMES else self._network
            output = forward(torch.from_numpy(frames[None, first:after]), self._state)
            states[first:after] = output.scores[0].softmax(1).numpy()
            embedding[first // FRAMES_PER_STEP : after // FRAMES_PER_STEP] = output.embedding[0].numpy()
        skipped = min(self._steps_to_skip, steps)
        self._steps_to_skip -= skipped
        return Heard(states[skipped * FRAMES_PER_STEP :], embedding[skipped:])
