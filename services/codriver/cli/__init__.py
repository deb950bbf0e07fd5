"""The command line. It imports heavy libraries only inside the command that needs them."""
