# TRANSITIONAL
from geinfer.data.resampling import LabelledData

LearnerData = LabelledData
