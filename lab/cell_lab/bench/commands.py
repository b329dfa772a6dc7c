"""Commands from start to finish."""

import os
from collections.abc import Iterator
from functools import partial

from cell.workers import cores
from cell_lab.bench import speech
from cell_lab.bench.workbench import Figure, Workbench, median_seconds, run


def learn(bench: Workbench) -> Iterator[Figure]:
    _, cost = bench.learned
    seconds = sum(row.duration for row in bench.rows)
    peer = f"PocketSphinx in {cores()} processes", seconds * speech.peer_pace(bench, cores())
    yield Figure(f"`cell learn`, {seconds / 60:.0f} minutes of sound", cost.seconds, "s", peer, faster=2)
    yield Figure("its peak memory", cost.megabytes, "MB", at_most=2000)


def start(bench: Workbench) -> Iterator[Figure]:
    (memory, _), (sentences, objects) = bench.learned, bench.probes
    for verb, inputs, target in (("lexicon", [], 0.5), ("hear", sentences[:1], None), ("name", objects[:1], None)):
        seconds = median_seconds(partial(run, verb, *inputs, "--memory", memory), 3)
        yield Figure(f"`cell {verb}`", seconds, "s", at_most=target)
    uncompiled = {**os.environ, "NUMBA_CACHE_DIR": str(bench.new_path())}
    for what, environment in (("`cell learn`, 8 episodes", None), ("the same, first run after installing", uncompiled)):
        yield Figure(
            what, run("learn", bench.small, "--memory", bench.new_path(), environment=environment).seconds, "s"
        )
