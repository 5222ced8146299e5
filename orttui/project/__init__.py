"""One project and its builds on this machine: settings, expectations, variants and earlier runs."""
