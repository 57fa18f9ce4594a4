"""An exception for each exit status."""

from laketune._result import Result


class Error(Exception):
    """A command ended with a status other than 0. The message is its stderr.

    `result` is any partial result, such as the tables that were finished, or None. `output` is the raw stdout.
    """

    def __init__(self, message: str, status: int = 1, output: str = "", result: Result | None = None) -> None:
        super().__init__(message)
        self.status, self.output, self.result = status, output, result


class FailedError(Error):
    """Status 1: some or all of the work failed, or a target holds no table."""


class UsageError(Error):
    """Status 2: an argument, an option or a statement is wrong."""


class FindingsError(Error):
    """Status 3: there is a finding at or above `fail_on`."""


class RefusedError(Error):
    """Status 4: the work is unsafe or unsupported."""


class Interrupted(KeyboardInterrupt):
    """The user stopped a command. `result` is any partial result, or None. `output` is the raw stdout."""

    def __init__(self, message: str, output: str = "", result: Result | None = None) -> None:
        super().__init__(message)
        self.output, self.result = output, result


def error_for(status: int, message: str, output: str, result: Result | None) -> Error:
    kind = {2: UsageError, 3: FindingsError, 4: RefusedError}.get(status, FailedError)
    usual = (
        "there is a finding at or above fail_on" if kind is FindingsError else f"laketune ended with status {status}"
    )
    return kind(message or usual, status, output, result)
