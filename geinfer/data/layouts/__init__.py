"""The column layouts that other tools write, one to a file."""
