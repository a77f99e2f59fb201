"""Measure the intervals and verdicts of a clinical validation; write docs/validation/clinical.md.

Each module of this folder that has `work()`, its cells by name, and `section(results)`, their
Markdown, is one part of the page.
"""

import importlib
import pkgutil

from validation import cells, clinical

OPENING = """
# Clinical and credit validations

`python -m validation.clinical` measures the intervals and verdicts that
[Validating a risk model](../validating.md) describes, and writes this page. Intervals are
two-sided, at 95%. Most cells draw from [public files](README.md#public-data).
"""


def main() -> None:
    """Run the cells, and write the page once all have results."""
    flags = cells.arguments(__doc__).parse_args()
    names = [each.name for each in pkgutil.iter_modules(clinical.__path__) if each.name[0] != "_"]
    modules = {name: importlib.import_module(f"{clinical.__name__}.{name}") for name in names}
    work = {name: module.work() for name, module in modules.items() if hasattr(module, "work")}
    every = {f"{part} {name}": cell for part, own in work.items() for name, cell in own.items()}
    found = cells.run_cells("clinical", every, only=flags.only, fresh=flags.fresh)
    sections = (
        modules[part].section({name: found[f"{part} {name}"] for name in own})
        for part, own in work.items()
    )
    cells.write_page("clinical", OPENING, *sections)


if __name__ == "__main__":
    main()
