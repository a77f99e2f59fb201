"""How many test rows a goal needs."""
