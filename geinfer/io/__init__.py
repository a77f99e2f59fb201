"""Files to frames and back. Nothing here knows what a column is for."""
