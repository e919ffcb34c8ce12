from oddrow.cli import main

main()
