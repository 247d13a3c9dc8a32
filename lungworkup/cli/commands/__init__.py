"""A module per command, with `add_arguments` and `run`. Its docstring is its help, and train_x is `train x`.

Each imports what it needs when it runs, so that --help and mistakes are instant.
"""
