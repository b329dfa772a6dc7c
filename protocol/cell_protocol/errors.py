"""The one exception that is meant for the user's eyes."""


class CellError(Exception):
    """A problem that the user can mend. Its text names the cause and is shown without a traceback."""
