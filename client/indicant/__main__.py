from indicant.cli import main

main(prog_name="indicant")
