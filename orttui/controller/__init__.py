"""Does the work of the screen and of `orttui run` in order: watching, building and running."""
