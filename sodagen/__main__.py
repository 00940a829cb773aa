from sodagen.cli import main

main()
