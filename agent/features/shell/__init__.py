"""Running commands, and reading the user's terminal."""
