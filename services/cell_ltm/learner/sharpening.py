"""From one stretch of speech to a word: find its core, pool its examples, and move its ends to where they agree."""

import math

import numpy as np

from cell_ltm import information
from cell_ltm.learner import extent
from cell_ltm.learner.candidates import Candidate, Judge
from cell_ltm.learner.category import COMMONEST, RADII
from cell_protocol.messages.base import Array

PIECE = 0.24  # seconds: about a syllable
GAIN, LEAST_BITS = 1.1, 4.0  # how much more a piece must tell than the whole, which a few lucky matches cannot
PASSES = 2
NEW_EVIDENCE = 1.25
LIKELY = 0.02


def due(judge: Judge, candidate: Candidate) -> bool:
    """Whether there is enough new evidence to sharpen it again: of itself or, for a likely word, of anything."""
    heard, stored = candidate.item.sharpened_at
    likely = (candidate.item.confidence or 0.0) > LIKELY
    return len(candidate.heard) > NEW_EVIDENCE * heard or (likely and judge.stored > NEW_EVIDENCE * stored)


def sharpen(judge: Judge, candidates: list[Candidate]) -> list[Candidate]:
    candidates = _cores(judge, candidates)
    for _ in range(PASSES):
        templates = []
        for candidate in candidates:
            template, rows = candidate.template, judge.best_rows(candidate)
            if len(rows) > 1:
                template = extent.refined(judge.speech, template, rows)
                candidate.item.pooled = [judge.speech.numbers[row] for row in rows]
            templates.append((candidate.item, template))
        candidates = judge.candidates(templates)
    for candidate in candidates:
        candidate.item.sharpened_at = len(candidate.heard), judge.stored
    return candidates


def _cores(judge: Judge, candidates: list[Candidate]) -> list[Candidate]:
    """The part of each that tells most about its category. A phrase finds only its repeats; its word finds more."""
    size = max(2, round(PIECE * judge.speech.rate))
    pieces = [_pieces(candidate.template, size) for candidate in candidates]
    found = iter(judge.speech.search([piece for own in pieces for piece in own]))
    cores = []
    for candidate, own in zip(candidates, pieces, strict=True):
        outside = (~judge.inside(candidate)).astype(np.float32)
        core, best = candidate, GAIN * _information(candidate.matches.distances, outside) + LEAST_BITS / len(outside)
        for piece, matches in zip(own, found, strict=False):
            if (told := _information(matches.distances, outside)) > best:
                core, best = judge.candidate(candidate.item, piece, matches), told
        cores.append(core)
    return cores


def _pieces(template: Array, size: int) -> list[Array]:
    spare = len(template) - size
    starts = np.linspace(0, spare, 1 + math.ceil(2 * spare / size) if spare > 1 else 0).astype(int)
    return [template[start : start + size] for start in starts]


def _information(distances: Array, outside: Array) -> float:
    radii = information.radii(distances, RADII, COMMONEST)
    return float(information.surface(distances, outside, radii, np.zeros(1)).max())
