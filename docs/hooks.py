"""What MkDocs needs to build the site from pages that are written to be read in the repository."""

import json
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
ENTRY = re.compile(r"^(#+) `(\w+)`\n\n(?:.+\n)+\n::: (.+)", re.MULTILINE)
# What geinfer itself calls on the parts of a record. Users never make a record, either.
INTERNAL = ("__init__", "allows", "in_words", "limit_of", "status")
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

    def docstring(entry):
        level, name, path = entry.groups()
        options = {"heading_level": len(level)}
        if ".schemas." in path:  # A schema is written as a function, but is not called.
            options |= {"separate_signature": False, "show_signature": False}
        return f'<a id="{name.lower()}"></a>\n\n::: {path}\n    options: {json.dumps(options)}'

    return ENTRY.sub(docstring, markdown)


class Docstrings(griffe.Extension):
    """Links the names in docstrings, and shows of each class only what users call."""

    def on_object(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = PUBLIC_NAME.sub(r"[`\1`][\1]", obj.docstring.value)

    def on_class(self, *, cls, **_):
        lineage = {cls.name, *(base.name for base in cls.mro())}
        if lineage & {"Metric", "Options"}:
            hidden = set(cls.members) - {"__init__", "estimate"}
        else:
            hidden = {name for name in INTERNAL if name in cls.members and cls[name].is_function}
        for name in hidden:
            cls.del_member(name)
