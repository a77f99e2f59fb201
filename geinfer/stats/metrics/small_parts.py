# TRANSITIONAL
def too_small_to_average(metric, data, rows, parts):  # type: ignore
    return metric.too_small_to_average(data, rows, parts)
