"""The terminal: it draws, takes keys and owns every PTY."""

__version__ = "0.1.0"
