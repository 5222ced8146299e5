"""Reads the output of gtest, CTest and CI into records, and accounts for them. Runs and logs both come here."""
