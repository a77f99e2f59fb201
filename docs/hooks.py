"""What MkDocs needs to build the site from pages that are written to be read in the repository."""

import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
SOURCES = (
    "*.md",
    "docs/**/*.md",
    "docs/*.css",
    "docs/*.json",
    "docs/examples/*.py",
    "docs/images/*",
    "tests/oracle/README.md",
    "validation/*/*.csv",
)
ENTRY = re.compile(r"^#+ `(\w+)`\n\n(?:.+\n)+\n(?=::: )", re.MULTILINE)
PUBLIC_NAME = re.compile(r"(?<![`\[])`(geinfer\.[\w.]+)`")


def on_files(files, config):
    """Lay the site out as the repository is, so that one link works in both."""
    theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path.relative_to(ROOT) for pattern in SOURCES for path in ROOT.glob(pattern)]
    ours = [
        File(str(path), str(ROOT), config.site_dir, config.use_directory_urls) for path in paths
    ]
    return Files([*theme, *ours])


def on_page_markdown(markdown, **_):
    """An entry's heading and sentence stand in for its docstring, which replaces them here."""
    return ENTRY.sub(lambda entry: f'<a id="{entry[1].lower()}"></a>\n\n', markdown)


class Docstrings(griffe.Extension):
    """Links the names in docstrings, and shows of each class only what users call."""

    def on_object(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = PUBLIC_NAME.sub(r"[`\1`][\1]", obj.docstring.value)

    def on_class(self, *, cls, **_):
        lineage = {cls.name, *(base.name for base in cls.mro())}
        if lineage & {"Metric", "Options"}:
            hidden = set(cls.members) - {"__init__", "estimate"}
        else:  # Users are given records, and don't make them.
            hidden = {"__init__", "in_words", "limit_of", "allows", "status"}
            hidden = {name for name in hidden & set(cls.members) if cls[name].is_function}
        for name in hidden:
            cls.del_member(name)
