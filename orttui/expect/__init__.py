"""Turns an outcome and a variant into a verdict with a reason."""
