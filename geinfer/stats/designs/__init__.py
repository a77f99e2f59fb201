"""How rows depend on each other: independent, clustered, serial or crossed."""
