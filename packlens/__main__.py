from packlens.cli import main

main(prog_name="packlens")
