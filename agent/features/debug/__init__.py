"""Debuggers, over the Debug Adapter Protocol."""
