"""What the network is trained for. Every batch holds each excerpt twice, rendered differently, in two halves."""

import torch
from torch import Tensor
from torch.nn import functional

from cell_lab.training.corpus import UNLABELLED

TEMPERATURE = 0.08
COMPARED_STEPS = 3072


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def state_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy with the aligned state of each frame."""
    return functional.cross_entropy(scores.flatten(0, 1), labels.repeat(2, 1).flatten(), ignore_index=UNLABELLED)


def consistency_loss(scores: Tensor) -> Tensor:
    """The two renderings should give the same posteriors: their symmetric Kullback-Leibler divergence."""
    one, other = scores.log_softmax(2).chunk(2)
    return ((one.exp() - other.exp()) * (one - other)).sum(2).mean() / 2


def same_moment_loss(embedding: Tensor, labels: Tensor) -> Tensor:
    """A step should find itself in the other rendering, which keeps detail that no phoneme label names.

    Its rivals are the steps of the same excerpt, so knowing the speaker gains nothing. Its next neighbours are none.
    """
    one, other = embedding.chunk(2)
    steps = torch.arange(one.shape[1], device=one.device)
    apart = (steps[:, None] - steps).abs()
    similarity = (one @ other.mT / TEMPERATURE).masked_fill((apart > 0) & (apart <= 2), -torch.inf)
    return masked_mean(-similarity.log_softmax(2).diagonal(dim1=1, dim2=2), labels != 0)


def same_state_loss(embedding: Tensor, labels: Tensor) -> Tensor:
    """Steps of one HMM state should lie together, whoever says them and in whatever word."""
    chosen = torch.randint(labels.numel(), (min(COMPARED_STEPS, labels.numel()),), device=labels.device)
    one, other = (half.flatten(0, 1)[chosen] for half in embedding.chunk(2))
    state, stream = labels.flatten()[chosen], chosen // labels.shape[1]
    rivals = (stream[:, None] != stream) & (state != UNLABELLED)
    alike = (state[:, None] == state) & rivals
    log_share = (one @ other.T / TEMPERATURE).masked_fill(~rivals, -1e4).log_softmax(1)
    return masked_mean(-(log_share * alike).sum(1) / alike.sum(1).clamp(min=1), alike.any(1))
