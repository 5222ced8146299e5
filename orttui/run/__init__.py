"""Plans batches, owns test processes and turns their output into events."""
