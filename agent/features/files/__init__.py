"""Reading, finding, editing and undoing."""
