"""The failure that a user can mend."""


class UserError(Exception):
    """Says in one line what was wrong, where, and what to do. Shown without a traceback."""
