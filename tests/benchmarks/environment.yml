# The R peers. Only the benchmarks and the slow comparisons with lme4 need this environment.
name: valcard-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - r-base >=4.4,<5
  - r-brms >=2.23,<2.24
  - r-lmertest >=3.2,<4
  - r-jsonlite >=1.8,<3
