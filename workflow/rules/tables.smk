rule collect:
    """Gather the stored cells into the raw tables."""
    input:
        plan.fitted,
    output:
        touch(plan.WORK + "/collect.done"),
    localrule: True
    params:
        work=plan.WORK,
    shell:
        plan.script("collect") + " {params.work}"


rule score:
    """Add metrics, answers and verdicts, and replace the study's tables."""
    input:
        plan.WORK + "/collect.done",
    output:
        touch(plan.WORK + "/score.done"),
    localrule: True
    resources:
        mem_mb=plan.tables_megabytes,
    params:
        work=plan.WORK,
    shell:
        plan.script("score") + " {params.work}"
