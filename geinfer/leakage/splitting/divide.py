# TRANSITIONAL
from geinfer.leakage.split import divide as divide
