from seqfw.cli import main

main()
