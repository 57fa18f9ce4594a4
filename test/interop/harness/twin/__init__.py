"""The twin test: whatever an engine does to a table, it must do to a copy that laketune has maintained.

`design` draws a table from a seed, and `history` has several writers build it. `statements` draws the queries and
changes, which `engines` hands to the judges. `comparison` runs it all on both copies. The modules `in_spark` and
`in_deltalake` run inside the judges' processes.
"""
