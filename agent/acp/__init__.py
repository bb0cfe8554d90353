"""Both sides of the Agent Client Protocol."""
