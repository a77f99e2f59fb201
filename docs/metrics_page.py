"""The page of metrics, made from their docstrings so that it can be read without building the site.

python docs/metrics_page.py > docs/reference/metrics.md
"""

import inspect
import re
import sys

from geinfer.stats.metrics.names import NAMES
from geinfer.stats.metrics.registry import METRICS

INTRODUCTION = """\
<!-- Made from the metrics' docstrings: python docs/metrics_page.py > docs/reference/metrics.md -->

# Metrics

Pass a metric by its name, as in `metric="auc"`. Any parameters go in brackets, as in
`metric="huber(delta=2)"`. [Methods](../methods.md#metrics) says which metrics suit which kind of
prediction. You can also [write your own](classes.md#metrics).
"""


def entry(name: str) -> str:
    """One metric's docstring as Markdown, under the name that users pass."""
    docstring = inspect.cleandoc(METRICS[name].__doc__ or "").replace("``", "`")
    words, _, example = docstring.partition("\n\nExamples:\n")
    words, _, arguments = words.partition("\n\nArgs:\n")
    parts = [f"## `{name}`", words]
    if arguments:
        listed = re.sub(r"^    (\w[\w, ]*):", r"- `\1`:", arguments, flags=re.MULTILINE)
        parts.append(re.sub(r"^ +", "  ", listed, flags=re.MULTILINE))
    if aliases := NAMES[name].aliases.split():
        parts.append(f"Also called {', '.join(f'`{alias}`' for alias in aliases)}.")
    for paragraph in inspect.cleandoc(f"\n{example}").split("\n\n"):
        parts.append(f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else paragraph)
    return "\n\n".join(parts) + "\n"


def page() -> str:
    """Every built-in metric, in alphabetical order."""
    names = sorted(METRICS)
    contents = ",\n".join(f"[`{name}`](#{name})" for name in names) + ".\n"
    return "\n".join([INTRODUCTION, contents, *map(entry, names)])


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
