rule fit_cells:
    """Simulate, fit and store the cells of one job."""
    input:
        plan.compiled,
    output:
        touch(plan.WORK + "/fit_cells-{job}.done"),
    threads: 1
    resources:
        mem_mb=plan.fit_megabytes,
        runtime=plan.fit_minutes,
    params:
        work=plan.WORK,
    shell:
        plan.script("fit_cells") + " {params.work} {wildcards.job}"
