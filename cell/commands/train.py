"""`cell train`: make phoneme weights from aligned speech."""

import argparse
import math
import os
import sys
from pathlib import Path

import torch

from cell.terminal import progress, tracked
from cell_lab.training.aligner import align_recording, check_dictionary, read_dictionary, read_transcripts
from cell_lab.training.alignments import AlignedRecording, AudioIndex, read_alignments
from cell_lab.training.corpus import Corpus
from cell_lab.training.trainer import Recipe, train
from cell_phonemes.model import SHIPPED_WEIGHTS, PhonemeModel
from cell_protocol.errors import CellError

CPU_STREAMS = 8  # a batch for a GPU would take several gigabytes and seconds
ADAPTING_RATE = 5e-4  # gentle enough to keep what the starting weights know


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("weights", type=Path, metavar="WEIGHTS", help="the .safetensors file to make")
    for option, summary in (
        ("--audio", "folders of recordings"),
        ("--alignments", "TextGrids, folders of them, or files of JSON lines"),
        ("--transcripts", "files of lines 'RECORDING WORD WORD ...', for recordings that have no alignment"),
    ):
        parser.add_argument(option, type=Path, nargs="+", metavar="PATH", default=[], help=summary)
    parser.add_argument("--tier", default="phones", help="the TextGrid tier that holds phonemes (default: phones)")
    parser.add_argument("--dictionary", type=Path, metavar="FILE", help="lines 'WORD PHONEME ...', for --transcripts")
    parser.add_argument("--start", type=Path, metavar="FILE", help="weights to adapt and align by (default: shipped)")
    parser.add_argument("--from-scratch", action="store_true", help="begin with random weights")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--minutes", type=float, default=15.0, help="how long to train (default: 15)")
    length.add_argument("--steps", type=int, help="train for this many batches, however long they take")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cpu", action="store_true", help="do not use the GPU")


def run(args: argparse.Namespace) -> None:
    check(args)
    device = torch.device("cuda" if torch.cuda.is_available() and not args.cpu else "cpu")
    recipe = Recipe(
        steps=args.steps or Recipe.steps,
        minutes=math.inf if args.steps else args.minutes,
        streams=Recipe.streams if device.type == "cuda" else CPU_STREAMS,
        learning_rate=Recipe.learning_rate if args.from_scratch else ADAPTING_RATE,
        seed=args.seed,
    )
    start = PhonemeModel.load(args.start or SHIPPED_WEIGHTS)
    corpus = Corpus(gather(args, start), device)
    print(
        f"Training on {len(corpus.labels) / 6000:.1f} minutes of sound, with {device.type.upper()}."
        f" Phonemes: {' '.join(corpus.phonemes)}",
        file=sys.stderr,
    )
    with progress() as bar:
        task = bar.add_task("Training", total=1)
        model = train(
            corpus,
            recipe,
            None if args.from_scratch else start,
            lambda done, loss: bar.update(task, completed=done, description=f"Training, loss {loss:.2f}"),
        )
    model.save(args.weights)
    print(f"Made {args.weights}. Name it as `weights` under [phonemes] in your settings.", file=sys.stderr)


def check(args: argparse.Namespace) -> None:
    """Whatever would waste the training is refused before it."""
    if args.weights.exists():
        raise CellError(f"{args.weights} exists already, and a memory may depend on it; choose another name")
    if not args.weights.parent.is_dir() or not os.access(args.weights.parent, os.W_OK):
        raise CellError(f"cannot write in the folder {args.weights.parent}")
    if not args.audio or not (args.alignments or args.transcripts):
        raise CellError("training needs --audio, and --alignments or --transcripts")
    if args.transcripts and not args.dictionary:
        raise CellError("--transcripts needs a --dictionary")
    if not (args.minutes > 0 and (args.steps is None or args.steps > 0)):
        raise CellError("--minutes and --steps must be above zero")


def gather(args: argparse.Namespace, aligner: PhonemeModel) -> list[AlignedRecording]:
    audio = AudioIndex(args.audio)
    recordings = read_alignments(args.alignments, audio, args.tier)
    if args.transcripts:
        dictionary = read_dictionary(args.dictionary)
        check_dictionary(dictionary, aligner.phonemes, args.dictionary)
        transcripts = {
            path: words for file in args.transcripts for path, words in read_transcripts(file, audio).items()
        }
        unaligned = sorted(transcripts.keys() - {recording.audio for recording in recordings})
        for path in tracked(unaligned, "Aligning"):
            recordings.append(align_recording(aligner, path, transcripts[path], dictionary))
    return recordings
