"""History, reports, and readers of reports made elsewhere."""
