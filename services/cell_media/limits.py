"""The largest input that is decoded. Anything past these is refused before the work is done."""

MAX_SECONDS = 48 * 3600.0
"""Of one sound file or video."""
MIN_RATE, MAX_RATE = 1_000, 768_000
MAX_CHANNELS = 64
MAX_PICTURE_PIXELS = 64_000_000
MAX_FRAME_PIXELS = 8192 * 4320
