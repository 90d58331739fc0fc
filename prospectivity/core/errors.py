"""The one error that users are meant to read."""


class Refusal(ValueError):
    """The job cannot be done as asked. The message names the file, the place, the cause and the remedy."""
