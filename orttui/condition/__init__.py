"""CMake's if() conditions, for rules and for the source reader."""
