"""Review of what git says has changed, with comments pinned to lines."""
