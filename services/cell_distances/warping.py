"""Dynamic time warping of embeddings: the acoustic distance of the default method.

Embeddings are rounded to small whole numbers. Their products are then exact in float32, so a distance does not
depend on how frames were batched, and a restarted learner finds just what an undisturbed one does.
"""

from itertools import pairwise

import numba
import numpy as np

from cell_protocol.messages.base import Array
from cell_protocol.messages.hearing import Utterance

Score = np.float32

SCALE = 127  # the length of a rounded frame
UNIT = SCALE * SCALE  # the product of two equal frames
WARP_PENALTY = np.float32(UNIT // 20)
BLOCKED = np.float32(-1e9)
STACK = 8  # templates that share one matrix product
PAD = 2  # columns before a path's first frame, which the longest step reads


def rounded(frames: Array) -> Array:
    """Rows scaled to one length and rounded. Rows of zeros stay so."""
    frames = frames.astype(np.float32)
    lengths = np.maximum(np.linalg.norm(frames, axis=1, keepdims=True), 1e-6)
    result: Array = np.rint(frames * (SCALE / lengths))
    return result


def speaking(utterance: Utterance) -> Array:
    """For each frame of the embedding, whether it lies in a phoneme and not in silence."""
    ratio = utterance.model.embedding_rate / utterance.model.frame_rate
    mask = np.zeros(len(utterance.embedding), bool)
    for symbol, first, after in utterance.phonemes.tolist():
        mask[round(first * ratio) : round(after * ratio)] = symbol != 0
    return mask


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _steps(
    one_back: Score, two_back: Score, held: Score, skipped: Score, above: Score, here: Score
) -> tuple[Score, Score, Score]:
    """What a cell gains by each way into it: in step, at half speed, and at double speed."""
    half = np.float32(0.5)
    return one_back + here, two_back + half * (skipped + here) - WARP_PENALTY, held + above + here - WARP_PENALTY


@numba.njit(cache=True, nogil=True, fastmath=True)
def _advance(
    row: Array, one_back: Array, two_back: Array, held: Array, skipped: Array, above: Array, here: Array
) -> None:
    """One row of totals. The others come shifted into line with it, so that the loop is vectorised."""
    for j in range(len(row)):
        a, b, c = _steps(one_back[j], two_back[j], held[j], skipped[j], above[j], here[j])
        row[j] = max(a, max(b, c))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _accumulate(products: Array, total: Array) -> None:
    """total[i + 1, j]: the best sum of products over paths that match template frames 0 to i, ending at frame j."""
    rows, columns = products.shape
    total[1 : rows + 1, :PAD] = BLOCKED
    for j in range(columns):
        total[0, j] = 0.0
    for j in range(PAD, columns):
        total[1, j] = products[0, j]
    for i in range(1, rows):
        row, above, here = total[i + 1, PAD:columns], products[i - 1], products[i]
        _advance(row, total[i, 1:], total[i], total[i - 1, 1:], here[1:], above[PAD:], here[PAD:])


@numba.njit(cache=True, nogil=True, fastmath=True)
def _best_ends(products: Array, edges: Array, total: Array, scores: Array, ends: Array) -> None:
    """Each utterance lies between two edges, and begins with PAD frames that no path may cross."""
    for edge in edges[:-1]:
        products[:, edge : edge + PAD] = BLOCKED
    _accumulate(products, total)
    last = total[len(products)]
    for u in range(len(edges) - 1):
        best = edges[u] + np.argmax(last[edges[u] : edges[u + 1]])
        scores[u], ends[u] = last[best], best - edges[u] - PAD + 1


@numba.njit(cache=True, nogil=True, fastmath=True)
def _best_path(products: Array) -> tuple[float, Array]:
    rows, columns = products.shape
    products[:, :PAD] = BLOCKED
    total = np.empty((rows + 1, columns), np.float32)
    _accumulate(products, total)
    i, j = rows - 1, int(np.argmax(total[rows]))
    score = total[rows, j]
    path = np.zeros(rows, np.int64)
    while i >= 0 and j >= PAD:
        path[i] = j - PAD
        if i == 0:
            break
        here = products[i]
        a, b, c = _steps(
            total[i, j - 1], total[i, j - 2], total[i - 1, j - 1], here[j - 1], products[i - 1, j], here[j]
        )
        if c > max(a, b):
            i -= 1
            path[i] = j - PAD
        j -= 2 if b > a and b >= c else 1
        i -= 1
    return score, path


def padded(frames: Array) -> Array:
    return np.concatenate([np.zeros((PAD, frames.shape[1]), frames.dtype), frames])


def _distance(score: Array | float, template: Array) -> Array:
    """One less the mean cosine along the path; 2 where the speech is too short to hold the template."""
    distance: Array = np.clip(1 - np.asarray(score, np.float32) / np.float32(UNIT * len(template)), 0, 2)
    return distance


def align(template: Array, frames: Array) -> tuple[float, Array]:
    """The distance of the template's best match within `frames`, and the frame that each of its own falls on."""
    score, path = _best_path(template @ padded(frames).astype(np.float32).T)
    return float(_distance(score, template)), path


def search(templates: list[Array], frames: Array, edges: Array) -> tuple[Array, Array]:
    """Each template's best match in each utterance: its distance, and the frame after its last.

    `frames` holds padded utterances end to end, and `edges` says where each begins and the last ends.
    """
    count = len(edges) - 1
    scores, ends = np.empty((len(templates), count), np.float32), np.empty((len(templates), count), np.int32)
    cuts = np.unique(np.append(np.searchsorted(edges, np.arange(edges[0], edges[-1], 1024)), count))
    total = np.empty((max(map(len, templates)) + 1, np.diff(edges[cuts]).max(initial=0)), np.float32)
    stacks = {start: np.concatenate(templates[start : start + STACK]) for start in range(0, len(templates), STACK)}
    for first, after in pairwise(cuts):  # in blocks that stay in the processor's cache
        block = frames[edges[first] : edges[after]].astype(np.float32).T
        within = edges[first : after + 1] - edges[first]
        for start, stack in stacks.items():
            products = stack @ block
            for k, template in enumerate(templates[start : start + STACK], start):
                own, products = products[: len(template)], products[len(template) :]
                _best_ends(own, within, total, scores[k, first:after], ends[k, first:after])
    return np.stack([_distance(score, template) for score, template in zip(scores, templates, strict=True)]), ends


@numba.njit(cache=True, nogil=True)
def shared_stretches(gains: Array, penalty: float) -> tuple[Array, Array]:
    """Local alignment of two utterances, given what matching each pair of their frames gains.

    For each frame of the first: the gain of the best shared stretch that ends there, and the frame where it begins.
    """
    rows, columns = gains.shape
    total = np.zeros((rows + PAD, columns + PAD), np.float32)
    origin = np.zeros((rows + PAD, columns + PAD), np.int32)
    best, starts = np.zeros(rows, np.float32), np.zeros(rows, np.int32)
    for i in range(rows):
        for j in range(columns):
            gain, start = 0.0, i
            if total[i + 1, j + 1] > gain:
                gain, start = total[i + 1, j + 1], origin[i + 1, j + 1]
            if total[i + 1, j] - penalty > gain:
                gain, start = total[i + 1, j] - penalty, origin[i + 1, j]
            if total[i, j + 1] - penalty > gain:
                gain, start = total[i, j + 1] - penalty, origin[i, j + 1]
            gain += gains[i, j]
            total[i + PAD, j + PAD], origin[i + PAD, j + PAD] = gain, start
            if gain > best[i]:
                best[i], starts[i] = gain, start
    return best, starts
