"""Everything drawn with Textual."""
