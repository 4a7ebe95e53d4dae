"""Failures that are the input's, not the program's."""


class SfpuLintError(Exception):
    """The job cannot be done. The message names the file and the cause, and is shown as it is."""


class UnsupportedError(SfpuLintError):
    """Code that was not understood. Its entry point is reported as skipped, with this message as the reason."""
