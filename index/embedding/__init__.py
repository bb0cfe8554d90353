"""Turning fragments into vectors, and never the same one twice."""
