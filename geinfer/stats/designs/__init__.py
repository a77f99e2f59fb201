"""How rows depend on each other: independent, clustered or serial."""
