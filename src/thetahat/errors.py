"""The two exceptions that users meet."""


class InputError(ValueError):
    """The input cannot be used; the message names the cause and the place."""


class NoEstimateError(RuntimeError):
    """A number was asked of a fit that has no estimate; the message says why."""
