"""The demo: a small real C++ project in `project/`, and what builds it."""
