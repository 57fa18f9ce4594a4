"""Has Spark, delta-rs and pyarrow judge what laketune does to a table.

`sources` lists the tables. A `trial.Trial` copies one and notes its rows, and `maintenance` runs laketune on the copy.
At any point `Trial.judge` has a peer confirm those rows.
"""
