"""The error that is meant to be read."""


class WtermError(Exception):
    """A failure whose message names the cause. A person or a model sees it as it is, with no traceback."""
