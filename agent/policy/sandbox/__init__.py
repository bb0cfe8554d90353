"""Confines commands, with bubblewrap or Seatbelt."""
