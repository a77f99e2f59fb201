import pandas as pd


def cells(frame):
    """The frame as a dict of lists, with None for whatever is missing."""
    return {name: values(frame[name]) for name in frame.columns}


def values(column):
    return [
        None if gap else value for value, gap in zip(column.tolist(), pd.isna(column), strict=True)
    ]


def notes(frame):
    return " ".join(frame.attrs["geinfer"]["notes"])
