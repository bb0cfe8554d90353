"""Seeing the screen, and using the mouse and keyboard."""
