"""The computations behind a summary, one section a file."""
