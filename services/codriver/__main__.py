from codriver.cli.app import main

main()
