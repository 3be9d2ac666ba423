from tui_regress.cli.main import main

main()
