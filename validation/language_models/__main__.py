"""Measure the intervals for language models, and write docs/validation/language-models.md.

Every other module here is a section, with `cells()`, which names what to run, and
`section(results)`, which gives the paragraphs and tables that show the results.
"""

import importlib
import pkgutil

from validation import cells, language_models

OPENING = """
# Language models

`python -m validation.language_models` writes this page. Intervals are two-sided, at 95%.
[The manual](../language-models.md) shows how to use them.
"""


def main() -> None:
    """Run what is missing, and write the page."""
    flags = cells.arguments(__doc__).parse_args()
    found = pkgutil.iter_modules(language_models.__path__)
    names = [each.name for each in found if each.name != "__main__"]
    sections = [importlib.import_module(f"{language_models.__name__}.{name}") for name in names]
    work = {name: cell for section in sections for name, cell in section.cells().items()}
    results = cells.run_cells("language_models", work, only=flags.only, fresh=flags.fresh)
    parts = [part for section in sections for part in section.section(results)]
    cells.write_page("language-models", OPENING, *parts)


if __name__ == "__main__":
    main()
