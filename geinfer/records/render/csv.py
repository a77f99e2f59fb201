# TRANSITIONAL
from geinfer.records.render.text import safe_csv as safe_csv
