from tui_regress.cli.app import main

main()
