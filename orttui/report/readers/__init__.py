"""Readers of reports and logs made elsewhere."""
