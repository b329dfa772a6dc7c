"""The second paper's comparison of CELL with RECUR, for any conditions."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from cell_lab.experiments.results import Result, summarise

PANELS = {"M1": "M1: on word boundaries", "M2": "M2: a single word", "M3": "M3: with the right meaning"}


def comparison_figure(results: Sequence[Result]) -> Figure:
    """A bar for each condition's mean, a whisker for its deviation, and a dot for each run."""
    summary = summarise(results)
    figure = Figure((9 + 0.07 * max(map(len, summary)), 1.3 + 0.45 * len(summary)), layout="constrained")
    for axes, (measure, title) in zip(figure.subplots(1, 3, sharey=True), PANELS.items(), strict=True):
        for row, (condition, spreads) in enumerate(summary.items()):
            if measure not in spreads:
                axes.text(2, row, "no value", va="center", color="0.45")
                continue
            mean, deviation, _ = spreads[measure]
            axes.barh(row, mean, 0.6, xerr=deviation, color=f"C{row}", alpha=0.55, capsize=3)
            runs = [value for r in results if r.condition == condition and (value := r.measures[measure]) is not None]
            axes.plot(runs, row + np.linspace(-0.25, 0.25, len(runs) + 2)[1:-1], "k.", ms=4, clip_on=False)
        axes.set(title=title, xlim=(0, 100), ylim=(len(summary) - 0.5, -0.5), xlabel="% of entries")
        axes.set_yticks(range(len(summary)), list(summary), parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
