site_name: valcard
site_description: Validation cards for hierarchical models
use_directory_urls: false
strict: true
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
exclude_docs: generate/
hooks: [docs/generate/hooks.py]
markdown_extensions: [tables, pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Start: index.md
  - Tutorials:
      - Power for a mixed model: mixed-models.md
      - Trials for a diffusion model: diffusion.md
      - From a pilot: pilot.md
      - Your own model: own-model.md
  - Results:
      - Published cards: published.md
      - Three questions on recovery: questions.md
      - Benchmarks: benchmarks.md
  - Reference:
      - The study file: study-file.md
      - Running and caching: running.md
      - Reading a card: card.md
      - Tables: tables.md
      - Data files: data-files.md
      - Clusters: clusters.md
      - Limits: limits.md
      - From bmmtools, simr and lme4: from-r.md
  - Methods:
      - Mixed models: methods-mixed.md
      - Diffusion model: methods-diffusion.md
  - Contributing: contributing.md
