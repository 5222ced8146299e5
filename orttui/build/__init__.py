"""Knows what a CMake build makes, and runs its build tool."""
