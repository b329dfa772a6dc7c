"""Measures how well each visual channel sorts objects into kinds: `python -m cell_lab.channels OBJECTS`.

OBJECTS holds a folder of views for each object, named for its kind and number, such as `cow7`. Objects 1 to 6 of each
kind are known, and the others are named after the nearest known one.
"""

import argparse
import string
from itertools import combinations
from pathlib import Path

import numpy as np

from cell_distances.visual import object_distance
from cell_media.pictures import image_messages
from cell_media.stills import pictures_in
from cell_protocol.messages.base import Array, Recording
from cell_protocol.messages.seeing import Channel, Scene
from cell_protocol.settings import Settings, VisionSettings
from cell_vision.service import VisionService

KNOWN = 6
SECOND_CHANNEL_WEIGHT = 0.25


def channels_of(vision: VisionService, pictures: list[Path]) -> list[Channel]:
    """Each with one row for every view of the most salient object."""
    replies = [reply for image in image_messages(Recording(id="measured"), pictures) for reply in vision.handle(image)]
    scene = replies[-1]
    if not isinstance(scene, Scene) or not scene.sightings:
        raise SystemExit(f"no object in {pictures[0].parent}")
    main = max(scene.sightings, key=lambda sighting: sighting.salience).object
    view_sets = [view_set for view_set in scene.view_sets if view_set.object == main]
    _, once = np.unique([view for view_set in view_sets for view in view_set.views], return_index=True)
    channels = view_sets[0].channels
    for number, channel in enumerate(channels):
        channel.values = np.concatenate([view_set.channels[number].values for view_set in view_sets])[once]
    return channels


def distance_table(objects: list[Channel]) -> Array:
    """In units of the median distance, and infinite from an object to itself."""
    table = np.full((len(objects), len(objects)), np.inf)
    for (i, a), (j, b) in combinations(enumerate(objects), 2):
        table[i, j] = table[j, i] = object_distance(a.values, b.values, a.metric)
    scaled: Array = table / np.median(table)
    return scaled


def right_share(table: Array, kinds: Array, asked: Array, known: Array, nearest: int = 1) -> float:
    """The share of the nearest known objects that are of the asked object's kind."""
    neighbours = table[asked][:, known].argsort(axis=1)[:, :nearest]
    return float((kinds[known][neighbours] == kinds[asked][:, None]).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use every nth view only")
    parser.add_argument("--method", choices=("cell", "paper"), default="cell")
    parser.add_argument("--dinov2", metavar="MODEL")
    args = parser.parse_args()
    vision = VisionService(Settings(method=args.method, vision=VisionSettings(dinov2=args.dinov2)))
    folders = sorted(path for path in args.objects.iterdir() if path.is_dir())
    kinds = np.array([folder.name.rstrip(string.digits) for folder in folders])
    numbers = np.array([int(folder.name.removeprefix(kind)) for folder, kind in zip(folders, kinds, strict=True)])
    seen = [channels_of(vision, sorted(pictures_in(folder))[:: args.every]) for folder in folders]
    tables = {channel[0].name: distance_table(list(channel)) for channel in zip(*seen, strict=True)}
    for name in [name for name in tables if name != "shape"]:
        tables[f"shape + {name}"] = tables["shape"] + SECOND_CHANNEL_WEIGHT * tables[name]
    known = numbers <= KNOWN
    twos = [np.isin(numbers, two) for two in combinations(range(1, KNOWN + 1), 2)]
    print(f"{'':20}named from 6  named from 2  five nearest  partner nearest")
    for name, table in tables.items():
        shares = (
            right_share(table, kinds, ~known, known),
            np.mean([right_share(table, kinds, ~known, two) for two in twos]),
            right_share(table, kinds, known, known, KNOWN - 1),
            np.mean([right_share(table, kinds, two, two) for two in twos]),
        )
        print(f"{name:20}" + "".join(f"{share:<14.0%}" for share in shares))


if __name__ == "__main__":
    main()
