"""A conversation with an agent: its state and its commands. No widget, and no Textual."""
