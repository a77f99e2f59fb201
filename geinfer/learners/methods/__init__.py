"""Estimates of how well a learner generalizes, by resampling. One method a module."""
