# What `snakemake` runs when no study is named. README.md beside this file lists the other settings.
studies:
  - config/studies/ezdm-standard.yaml
  - config/studies/crossed.yaml
