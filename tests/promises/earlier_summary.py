"""The inputs of the summaries in format_1/verifiable, which geinfer 1.0.0 saved by running this."""

import json
from pathlib import Path

import geinfer as gi

REQUESTS = {
    "met": {"require": ["error < 40%", "auc > 0.6"], "by": "site", "metrics": ["error", "auc"]},
    "suspect": {"require": "error < 40%", "train": "train.csv", "metrics": ["error"]},
}


def write_inputs(folder):
    """Whole-number arithmetic gives the same bytes on any platform."""
    for name, rows in (("test", range(200)), ("train", range(200, 400))):
        lines = ["site,a,b,echo,y_true,y_prob"]
        for row in rows:
            percent = 1 + row * row * 7919 % 1009 % 98
            label = int(row**3 * 104729 % 997 % 100 < percent)
            a, b = row**2 * 613 % 10007, row**3 * 389 % 10009
            lines.append(f"{'nsw'[row % 3]},{a},{b},{7 * label},{label},0.{percent:02}")
        (folder / f"{name}.csv").write_bytes("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    write_inputs(Path())
    for name, request in REQUESTS.items():
        content = json.loads(gi.summarize("test.csv", **request).to_json())
        Path(f"{name}.json").write_text(json.dumps(content) + "\n")
