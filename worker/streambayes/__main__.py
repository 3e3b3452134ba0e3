from streambayes.cli import main

main()
