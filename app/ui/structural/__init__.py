"""The structural search view."""
