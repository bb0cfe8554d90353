"""PTYs, the VT screen, shell hooks and blocks. Nothing here knows the UI."""
