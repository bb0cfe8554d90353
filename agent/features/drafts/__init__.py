"""Working in a draft, and its review."""
