"""The training loop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from cell_lab.training import losses
from cell_lab.training.augment import Augmenter, chance
from cell_lab.training.corpus import Corpus
from cell_phonemes.hmm import state_count
from cell_phonemes.model import PhonemeModel
from cell_phonemes.network import DELAY_STEPS, FRAMES_PER_STEP, Output, PhonemeNetwork, State

LOSS_SCALE = 1024.0  # keeps half-precision gradients from vanishing; both optimizers ignore the scale


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of the shipped weights."""

    steps: int = 40_000
    minutes: float = math.inf  # the schedule is shortened to end by then
    streams: int = 64
    frames: int = 500
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    dropout: float = 0.1
    consistency: float = 0.3
    same_moment: float = 0.01
    same_state: float = 0.1
    seed: int = 0


def learning_rate_share(progress: float) -> float:
    """A short rise, then a straight fall to nothing."""
    return min(progress / 0.03 + 0.01, 1 - progress)


def total_loss(output: Output, labels: Tensor, recipe: Recipe) -> Tensor:
    delay = DELAY_STEPS * FRAMES_PER_STEP
    scores, embedding, labels = output.scores[:, delay:], output.embedding[:, DELAY_STEPS:], labels[:, :-delay]
    step_labels = labels[:, ::FRAMES_PER_STEP]
    return (
        losses.state_loss(scores, labels)
        + recipe.consistency * losses.consistency_loss(scores)
        + recipe.same_moment * losses.same_moment_loss(embedding, step_labels)
        + recipe.same_state * losses.same_state_loss(embedding, step_labels)
    )


def new_network(corpus: Corpus, recipe: Recipe, start: PhonemeModel | None) -> PhonemeNetwork:
    network = PhonemeNetwork(state_count(len(corpus.phonemes)), recipe.dropout)
    if start:
        weights = start.network.state_dict()
        if start.phonemes != corpus.phonemes:
            weights |= network.output.state_dict(prefix="output.")
        network.load_state_dict(weights)
    return network.to(corpus.labels.device)


def optimizers(network: PhonemeNetwork, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Muon for the weight matrices, and Adam for the rest."""
    matrices: list[Tensor] = []
    rest: list[Tensor] = []
    for name, weights in network.named_parameters():
        (matrices if weights.ndim == 2 and "weight" in name else rest).append(weights)
    return [
        torch.optim.Muon(matrices, weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(rest, betas=(0.9, 0.98), fused=True),
    ]


class Gradient:
    """Each call draws a batch, leaves its gradient in the network, and returns its loss."""

    def __init__(self, network: PhonemeNetwork, corpus: Corpus, recipe: Recipe) -> None:
        self.network, self.corpus, self.recipe = network, corpus, recipe
        self.device = corpus.labels.device
        self.augment = Augmenter(self.device)
        self.state: State = {}

    def __call__(self) -> Tensor:
        samples, starts, labels = self.corpus.excerpts(self.recipe.streams, self.recipe.frames)
        filterbank = self.augment(samples.repeat(2, 1), starts.repeat(2, 1))
        # Half of the streams begin afresh. The others run on, so that the network learns to listen for hours.
        going_on = chance(filterbank, 0.5)
        state = {name: memory.nan_to_num(0, 0, 0) * going_on for name, memory in self.state.items()}
        with torch.autocast(self.device.type, torch.float16, self.device.type == "cuda", cache_enabled=False):
            output = self.network(filterbank, state)
        for name, memory in state.items():
            self.state.setdefault(name, memory.clone()).copy_(memory)
        loss = total_loss(output, labels, self.recipe)
        self.network.zero_grad()
        (loss * LOSS_SCALE).backward()
        for weights in self.network.parameters():
            if weights.grad is not None:
                weights.grad.nan_to_num_(0, 0, 0)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), LOSS_SCALE)
        return loss.detach()


def as_cuda_graph(gradient: Gradient) -> Callable[[], Tensor]:
    """Record a step's thousands of small kernels once: launching them one by one would leave the GPU idle."""
    torch.set_float32_matmul_precision("high")
    for block in (*gradient.network.local, *gradient.network.late):
        block.compile(dynamic=False)
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            gradient()
    with torch.cuda.graph(graph, stream=stream):
        loss = gradient()

    def replay() -> Tensor:
        graph.replay()
        return loss

    return replay


def train(
    corpus: Corpus,
    recipe: Recipe,
    start: PhonemeModel | None = None,
    report: Callable[[float, float], None] = lambda progress, loss: None,
) -> PhonemeModel:
    """Train a network, from `start` if given. `report` is told the share done and the loss now and then."""
    torch.manual_seed(recipe.seed)
    network = new_network(corpus, recipe, start)
    gradient, updates = Gradient(network, corpus, recipe), optimizers(network, recipe)
    next_gradient = as_cuda_graph(gradient) if corpus.labels.is_cuda else gradient
    began, step = time.monotonic(), 0
    while (progress := max(step / recipe.steps, (time.monotonic() - began) / 60 / recipe.minutes)) < 1:
        loss = next_gradient()
        for optimizer in updates:
            optimizer.param_groups[0]["lr"] = recipe.learning_rate * learning_rate_share(progress)
            optimizer.step()
        if step % 20 == 0:
            report(progress, loss.item())
        step += 1
    trained = PhonemeNetwork(network.states)
    trained.load_state_dict(network.state_dict())
    return PhonemeModel(corpus.phonemes, trained.eval().requires_grad_(False), corpus.hmms)
