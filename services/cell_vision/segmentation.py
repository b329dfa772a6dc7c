"""Figure from ground, with no colour assumed for either.

The picture's border tells what the background looks like. What it cannot explain, in light or shade, is a first guess
at the objects. Both are then modelled again, and every pixel goes to the likelier. All that is done at a coarse scale;
only the outlines are settled at full size.
"""

import cv2
import numpy as np

from cell_protocol.messages.base import Array
from cell_vision.hands import without_hand
from cell_vision.mixture import Mixture, log_colour, quadratic_terms
from cell_vision.regions import Figure, border_band, box_around, grown, largest_regions, shrunk, sides_touched

MOST_OBJECTS = 6
_COARSE_SIDE = 80
_SMALLEST_BESIDE_LARGEST = 0.08
_SAMPLE = np.arange(300) * (5**0.5 - 1) / 2 % 1  # evenly spread, but in step with no pattern
_BORDER_CLUSTERS = 10
_BACKGROUND_CLUSTERS = 5
_OBJECT_CLUSTERS = 4

# Squared Mahalanobis distances from the background.
_PLAINLY_BACKGROUND = 4
_EXPLAINED = 9
_UNEXPLAINED_IF_ENCLOSED = 10
_UNEXPLAINED = 50

# In the units of Mixture.cost.
_ANY_COLOUR = 5  # an object may have colours that the first guess missed
_DOUBT_IF_ENCLOSED = 0
_DOUBT = 8
_CERTAIN = 6

_FAINTEST_EDGE = 0.04
_SAME_SURFACE = 0.35  # a difference of hue, as a share of the saturation
_NEARBY = (7, 7)


def find_objects(pixels: Array) -> list[Figure]:
    """Largest first."""
    height, width = pixels.shape[:2]
    step = max(1, round((height * width) ** 0.5 / _COARSE_SIDE))
    if min(height, width) < 8 * step:
        return []
    colours = log_colour(cv2.resize(pixels, (width // step, height // step), interpolation=cv2.INTER_AREA))
    regions = largest_regions(_foreground(colours), MOST_OBJECTS)
    figures = _objects_among([part for region in regions for part in without_hand(region, colours)])
    return [Figure(_sharpened(mask, pixels), held) for mask, held in figures]


def _foreground(colours: Array) -> Array:
    shape = colours.shape[:2]
    terms = quadratic_terms(colours)
    edges = cv2.transform(cv2.morphologyEx(colours, cv2.MORPH_GRADIENT, np.ones((2, 2))), np.array([[1, 0.5, 0.5]]))
    border = np.flatnonzero(border_band(shape, 2))
    border_edges = edges.take(border)
    grain = np.sort(border_edges)[len(border) * 3 // 4]
    background = _background(terms, border[border_edges <= grain], shape)
    strangeness = background.with_shadows().distances(terms).min(axis=0).reshape(shape)
    enclosed = _enclosed((edges > _FAINTEST_EDGE + 2 * grain) | (strangeness > _UNEXPLAINED))
    guess: Array = ((strangeness > _UNEXPLAINED) | enclosed & (strangeness > _UNEXPLAINED_IF_ENCLOSED)).view(np.uint8)
    guess = _without_pattern(grown(shrunk(guess)) | guess & enclosed)
    inside, outside = np.flatnonzero(guess > 0), np.flatnonzero((grown(guess, 2) == 0) & ~enclosed)
    if min(len(inside), len(outside)) < 10:
        return guess
    objects = Mixture.fit(terms[:, _sample(inside)], _OBJECT_CLUSTERS)
    background = Mixture.fit(terms[:, _sample(outside)], _BACKGROUND_CLUSTERS).with_shadows()
    evidence = (background.cost(terms) - np.minimum(objects.cost(terms), _ANY_COLOUR)).reshape(shape)
    evidence -= np.where(enclosed, np.float32(_DOUBT_IF_ENCLOSED), np.float32(_DOUBT))
    figure = cv2.GaussianBlur(evidence.clip(-_CERTAIN, _CERTAIN), (5, 5), 0.7) > 0
    return _without_pattern(_without_false_holes(figure, strangeness))


def _sample(indices: Array) -> Array:
    sample: Array = indices[(_SAMPLE * len(indices)).astype(np.intp)]
    return sample


def _background(terms: Array, border: Array, shape: tuple[int, ...]) -> Mixture:
    """The colours of the border, less those of an object or arm that crosses it."""
    mixture = Mixture.fit(terms[:, border], _BORDER_CLUSTERS)
    explains = (mixture.distances(terms) < _EXPLAINED).reshape(-1, *shape)
    height, width = shape
    ends = np.array([0, 1, -2, -1])
    at_corners = explains[:, ends[:, None], ends].mean(axis=(1, 2))
    at_centre = explains[:, height // 4 : -height // 4, width // 4 : -width // 4].mean(axis=(1, 2))
    at_border = explains.reshape(len(explains), -1)[:, border].mean(axis=1)
    kept = (at_corners > 0.2) | (at_border > np.maximum(at_centre, 0.15))
    hues = mixture.means[:, 1] + 1j * mixture.means[:, 2]
    kept |= (np.abs(hues[:, None] - hues[kept]) < _SAME_SURFACE * np.abs(hues[kept])).any(axis=1)
    rest = explains[~kept].any(axis=0) > explains[kept].any(axis=0)
    if not kept.any() or _runs_across(rest) or _recurs_along_border(rest):
        return mixture
    return mixture.only(kept)


def _runs_across(surface: Array) -> bool:
    """Whether it goes from one side to the other and keeps clear of top and bottom, like a table seen edge on."""
    margin = len(surface) // 8
    return bool(surface[:, 0].any() and surface[:, -1].any() and surface[np.r_[:margin, -margin:0]].mean() < 0.03)


def _recurs_along_border(surface: Array) -> bool:
    """As the stripes of a cloth do, and no object's few limbs."""
    ring = np.concatenate([surface[0], surface[:, -1], surface[-1, ::-1], surface[::-1, 0]])
    return bool(np.count_nonzero(ring[1:] > ring[:-1]) > 16)


def _enclosed(walls: Array) -> Array:
    """What cannot be reached from the border without crossing a wall. A soft shadow can be."""
    flooded = cv2.copyMakeBorder(walls.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
    cv2.floodFill(flooded, None, (0, 0), (2,))
    return shrunk((flooded[1:-1, 1:-1] != 2).view(np.uint8)) > 0


def _without_pattern(figure: Array) -> Array:
    """Many pieces of about one size are checks or dots that the border happened to miss."""
    count, labels = cv2.connectedComponents(figure)
    if count <= 2 * MOST_OBJECTS:
        return figure
    areas = np.bincount(labels.ravel())
    areas[0] = 0
    return (areas > 4 * np.median(areas)).take(labels.astype(np.intp)).view(np.uint8)


def _without_false_holes(figure: Array, strangeness: Array) -> Array:
    """Keep the holes through which the background plainly shows, such as a cup's handle, and fill the rest."""
    framed = cv2.copyMakeBorder((~figure).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(1,))
    count, labels = cv2.connectedComponents(framed, connectivity=4)
    if count > 2:
        holes = labels[1:-1, 1:-1].astype(np.intp)
        filled = np.bincount(holes.ravel(), np.where(strangeness < _PLAINLY_BACKGROUND, -3, 1).ravel(), count) > 0
        filled[:2] = True, False  # the figure itself, and what surrounds it
        figure = filled[holes]
    return figure.view(np.uint8)


def _objects_among(figures: list[Figure]) -> list[Figure]:
    """Leave out specks, and the clutter that reaches in from outside while something lies more fully in view."""
    least = _SMALLEST_BESIDE_LARGEST * max(map(_area, figures), default=0)
    large = [figure for figure in figures if _area(figure) >= least]
    in_view = [figure for figure in large if sides_touched(figure.mask).sum() < 0.75 * _area(figure) ** 0.5]
    return sorted(in_view or large, key=_area, reverse=True)[:MOST_OBJECTS]


def _area(figure: Figure) -> int:
    return cv2.countNonZero(figure.mask)


def _sharpened(region: Array, pixels: Array) -> Array:
    """The region at full size, with each pixel near its outline given to the side whose nearby colour it is nearer."""
    mask = (cv2.resize(region * 255, pixels.shape[1::-1]) > 127).view(np.uint8)
    box = box_around(mask, 6)
    rough, colours = mask[box].copy(), cv2.cvtColor(pixels[box], cv2.COLOR_RGB2RGBA)
    core, reach = shrunk(rough), grown(rough)
    unsure = np.flatnonzero(reach > core)

    def nearby_colour(side: Array) -> Array:
        sums = cv2.boxFilter(cv2.copyTo(colours, side), cv2.CV_16U, _NEARBY, normalize=False)
        near = sums.reshape(-1, 4).take(unsure, axis=0).astype(np.float32)
        colour: Array = near * (255 / np.maximum(near[:, 3:], 1))
        return colour

    thin_parts, thin_gaps = rough > grown(core), rough < shrunk(reach)
    ground = nearby_colour(1 - reach | thin_gaps)
    contrast = nearby_colour(core | thin_parts) - ground
    offset = colours.reshape(-1, 4).take(unsure, axis=0) - ground
    faint = 50  # where the two sides look alike, the rough outline stands
    share = (np.vecdot(offset, contrast) + faint * rough.take(unsure)) / (np.vecdot(contrast, contrast) + faint)
    cover = core.astype(np.float32)
    cover.put(unsure, share.clip(0, 1))
    pieces = largest_regions((cv2.GaussianBlur(cover, (3, 3), 0.5) > 0.5).view(np.uint8), 1)
    if pieces:
        mask[box] = pieces[0]
    return mask
