"""Judges logs and reports that were made elsewhere."""
