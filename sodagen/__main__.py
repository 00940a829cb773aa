from sodagen.cli.app import main

main()
