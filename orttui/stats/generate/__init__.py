"""Costs for a new stats file."""
