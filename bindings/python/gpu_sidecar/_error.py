"""The one exception that this package raises."""

from __future__ import annotations


class Error(Exception):
    """A refusal.

    status is a name such as "integrity-failed", and file is the file at fault or "". message has
    the file, the cause and the fix on one line. After a call with several variants, errors has
    each one's refusal.
    """

    def __init__(self, status: str, cause: str, fix: str = "", file: str = "", message: str = ""):
        super().__init__(status, cause, fix, file, message)
        self.status, self.cause, self.fix, self.file = status, cause, fix, file
        self.message = message or (file and f"{file}: ") + cause + (fix and f"; {fix}")
        self.errors: list[Error] = []

    def __str__(self) -> str:
        return f"{self.status}: {self.message}"
