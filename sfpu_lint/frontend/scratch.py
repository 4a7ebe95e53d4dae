"""Where this process may leave temporary files, because another removes them even if this one is killed."""

folder: str | None = None
