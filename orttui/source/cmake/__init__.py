"""Reads CMake code without running it, and follows the branches not taken too."""
