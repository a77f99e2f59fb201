"""Risk summaries: requirements judged on estimates of any origin, with their provenance."""
