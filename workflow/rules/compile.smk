rule compile_model:
    """Compile the model once, into the user's cache."""
    output:
        touch(plan.WORK + "/compile_model.done"),
    priority: 1
    threads: 1
    resources:
        mem_mb=plan.compile_megabytes,
        runtime=plan.compile_minutes,
    params:
        work=plan.WORK,
    shell:
        plan.script("compile_model") + " {params.work}"
