"""The widgets, forms and state of the node-stats panel."""
