"""Ghostty's VT core. No other part of wterm touches its C interface."""
