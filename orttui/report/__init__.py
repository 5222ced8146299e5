"""The history of runs, and their reports as JSON, JUnit and Markdown."""
