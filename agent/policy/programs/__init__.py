"""The programs that are known to only read, each with the options under which that holds."""
