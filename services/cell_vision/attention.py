"""The visual cues of the first paper's section 5.1, each from 0 to 1. Short-term memory multiplies those in use."""

import math

from cell_protocol.messages.seeing import Sighting
from cell_vision.views import View

_FILLS_THE_VIEW = 0.25  # a share of the picture beyond which size adds nothing
_CENTRAL = 0.22  # of the picture's side


def salience(view: View, movement: float = 0.0) -> float:
    """How much an object stands out, by size, colour and motion. One that moves briskly, or is held, reaches 1."""
    at_rest = 0.7 * math.sqrt(min(1, view.area / _FILLS_THE_VIEW)) * (0.7 + 0.3 * view.contrast)
    return 1.0 if view.held else at_rest + (1 - at_rest) * movement


def centredness(view: View) -> float:
    """1 at the middle of the picture, where a camera that follows an object keeps it."""
    return math.exp(-0.5 * (math.dist(view.centre, (0.5, 0.5)) / _CENTRAL) ** 2)


def sighting(name: str, view: View, *, salience: float, persistence: float, tracking: float) -> Sighting:
    return Sighting(
        object=name,
        centre=view.centre,
        area=view.area,
        outline=[(x, y) for x, y in view.outline.tolist()],
        salience=salience,
        persistence=persistence,
        tracking=tracking,
    )
