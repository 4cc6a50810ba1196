"""Bytes to clicks to visits, for files and topics alike."""
