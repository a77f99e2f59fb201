# `mkdocs build --strict` writes the manual to site/, and `mkdocs serve` shows it with search.
site_name: geinfer
use_directory_urls: false # So that the pages also open straight from the disk.
hooks: [docs/hooks.py]
extra_css: [docs/site.css]
watch: [geinfer, README.md, CHANGELOG.md]

# The site is laid out as the repository is (see docs/hooks.py), so these paths start at its root.
nav:
  - Home: README.md
  - Tutorial: docs/tutorial.md
  - Guides:
      - Estimators: docs/estimators.md
      - Inputs: docs/inputs.md
      - Files: docs/files.md
      - Leakage: docs/leakage.md
      - Learners: docs/learners.md
      - Comparison: docs/comparison.md
      - Summaries: docs/summaries.md
      - Language models: docs/language-models.md
      - Risk models: docs/validating.md
      - Scale: docs/scale.md
      - Command line: docs/cli.md
      - Methods: docs/methods.md
  - Reference:
      - Overview: docs/api.md
      - docs/reference/functions.md
      - docs/reference/metrics.md
      - docs/reference/classes.md
      - docs/reference/records.md
      - docs/reference/parts.md
      - docs/reference/plots.md
      - docs/reference/schemas.md
      - docs/reference/errors.md
  - Validation:
      - Overview: docs/validation/README.md
      - Coverage: docs/validation/coverage.md
      - Coverage, case by case: docs/validation/coverage-cells.md
      - Leakage: docs/validation/leakage.md
      - Learners: docs/validation/learners.md
      - No test set: docs/validation/no-test-set.md
      - Comparison: docs/validation/comparison.md
      - Summaries: docs/validation/summaries.md
      - Risk models: docs/validation/clinical.md
      - Language models: docs/validation/language-models.md
      - Reading files: docs/validation/reading.md
      - Speed: docs/validation/speed.md
      - Scale: docs/validation/scale.md
      - Answers from R: tests/oracle/README.md
  - Changelog: CHANGELOG.md
  - Contributing: docs/contributing.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # Web fonts would be fetched from the network.
  features: [content.code.copy, navigation.footer, toc.follow]
extra:
  generator: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/hooks.py:Docstrings]
            docstring_section_style: list
            # Several arguments may share an entry. tests/test_docstrings.py checks their names.
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            filters: ["!^_"]
            inherited_members: [estimate]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            line_length: 10000 # The browser wraps a signature.
            show_bases: false
            show_labels: false
            show_overloads: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
