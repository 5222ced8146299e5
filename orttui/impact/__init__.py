"""Which operators each test runs, and which tests a changed file can reach."""
