"""Change sets. One goes through `staging`, `propose` and `commit`, in that order."""
