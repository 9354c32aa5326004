include: "workflow/Snakefile"


# An included file's rules never become the default target.
rule default:
    default_target: True
    input:
        rules.all.input,
    localrule: True
