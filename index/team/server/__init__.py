"""The server of a team index. It holds hashes and vectors, never source or plain paths."""
