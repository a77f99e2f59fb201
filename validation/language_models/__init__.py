"""Coverage and error rates for the evaluation of language models."""
