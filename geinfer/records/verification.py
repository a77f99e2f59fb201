# TRANSITIONAL
from geinfer.records.provenance import Verification as Verification
