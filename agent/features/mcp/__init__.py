"""Both sides of the Model Context Protocol."""
