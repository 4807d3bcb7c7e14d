from phonotope_app.cli import main

main(prog_name="phonotope")
