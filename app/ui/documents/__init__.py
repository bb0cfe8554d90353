"""The browser of documents and artifacts."""
