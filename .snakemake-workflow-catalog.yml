usage:
  mandatory-flags:
    desc: >-
      Install the valcard package first, as the README says. Then name your study files.
    flags: --config studies=my-study.yaml
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: false
