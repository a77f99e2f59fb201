"""What is measured: metrics, and the statistics they become when bound to data."""
