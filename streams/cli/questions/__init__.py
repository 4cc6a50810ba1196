"""The commands that put a question to files. Every module here is one, and is listed."""
