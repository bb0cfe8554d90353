"""Sessions: the client, the holder of the shells, and the window's side of both. No Textual."""
