"""The one error and the one warning that oddrow raises on purpose."""


class OddrowError(ValueError):
    """Bad input. The message gives the place, the cause and the remedy."""


class OddrowNotice(UserWarning):
    """Something that was assumed or skipped, and that the user may want to know."""
