from oddrow.cli import run

run()
