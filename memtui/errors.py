"""Failures that a user can act on. Front ends show their message and never a traceback."""

import sqlite3


class MemtuiError(Exception):
    """The base of every failure whose message is meant for the user."""

    exit_code = 1


class UsageError(MemtuiError):
    """The request, or a setting, is wrong as it was given."""

    exit_code = 2


class Busy(MemtuiError):
    """Someone else holds a lock; the same request may work later."""

    exit_code = 3


class Conflict(MemtuiError):
    """Someone else changed the same text, so nothing was written."""

    exit_code = 3


class Withdrawn(MemtuiError):
    """Text that a run has read may no longer be sent or kept, since the user has purged, hidden or changed it."""


class Unsupported(MemtuiError):
    """The store cannot take this action; the message says why."""


class ModelError(MemtuiError):
    """The model failed, or gave no usable answer."""


EXPECTED = (MemtuiError, OSError, sqlite3.Error)  # what the world can cause; anything else is a bug
