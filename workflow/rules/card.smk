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
        lambda wildcards: plan.card_inputs(session, wildcards.folder),
    output:
        "{folder}/card.html",
    wildcard_constraints:
        folder=plan.results_folders(session),
    localrule: True
    params:
        # Snakemake ignores changes in a parameter that takes `input`, and this one is new each run.
        work=lambda wildcards, input: str(plan.work_of(session, wildcards.folder)),
    shell:
        plan.script("render") + " {params.work}"
