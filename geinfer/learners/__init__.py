"""A learner's error by resampling: plans, fitting, scoring, and a class for each method."""
