"""The terminal that wterm itself runs in. This part works before Textual has loaded."""
