"""Plans, starts and repeats the processes of a run."""
