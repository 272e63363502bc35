from thetahat.cli import main

main(prog_name="thetahat")
