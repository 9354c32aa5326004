rule render:
    """Render the card from the tables."""
    input:
        plan.scored,
    output:
        touch(plan.WORK + "/render.done"),
    localrule: True
    params:
        work=plan.WORK,
    shell:
        plan.script("render") + " {params.work}"


rule card:
    """The same, for a command or another workflow's rule that names the card's path."""
    input:
        lambda wildcards: plan.card_inputs(session, wildcards.study),
    output:
        plan.card_pattern(session),
    localrule: True
    params:
        work=lambda wildcards: str(plan.work_of(session, wildcards.study)),
    shell:
        plan.script("render") + " {params.work}"
