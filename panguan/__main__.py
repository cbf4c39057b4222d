from panguan.cli import main

main(prog_name="panguan")
