from valcard.cli import main

main(prog_name="valcard")
