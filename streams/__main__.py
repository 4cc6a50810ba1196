from streams.cli.main import main

main(prog_name="wornpath")
