"""The time and memory of geinfer's public calls, beside their peers."""
