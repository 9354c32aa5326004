# CmdStan and its compiler come from conda-forge. pyproject.toml bounds the Python packages.
name: valcard
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.13,<3.14
  - cmdstan >=2.39,<2.40
  - actionlint >=1.7,<2
  - pip >=25
  - pip:
      - --editable .[dev,docs]
