from orttui.cli.main import main

main()
