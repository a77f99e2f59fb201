"""Risk summaries, their plots, and loading and verifying saved records."""
