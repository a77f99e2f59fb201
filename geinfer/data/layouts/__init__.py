"""The column layouts that other tools write."""
