"""The node-stats panel."""
