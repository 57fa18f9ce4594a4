# %% [markdown]
# Prints this session's Spark settings, and saves them under `folder`. It changes no table.
# Attach the environment that your jobs use, run it, and give the output or the file to `laketune settings`.

# %% [parameters]
folder = "/lakehouse/default/Files/laketune"

# %%
import re
import time
from pathlib import Path

from pyspark.sql import SparkSession

# Only the families of keys that bear on speed, and only short words as values: other settings can hold secrets.
WANTED = re.compile(
    r"spark\.(sql|databricks|microsoft|fabric|native|ms|gluten|dynamicAllocation|trident\.highconcurrency)\.[\w.-]+"
    r"|spark\.(driver|executor)\.(cores|memory|instances)",
    re.IGNORECASE,
)
SECRET = re.compile(r"secret|password|token|credential|key|\bsas\b", re.IGNORECASE)
WORD = re.compile(r"[\w.-]{1,48}")

spark = SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
lines = [f"# Spark {spark.version}"] + [
    f"{key} = {value}"
    for key, value in sorted(spark.sql("SET").collect())
    if WANTED.fullmatch(key) and not SECRET.search(key) and WORD.fullmatch(value)
]
print(*lines, sep="\n")

# %%
if Path(folder).parent.is_dir():  # It is not without a default lakehouse.
    saved = Path(folder, "reports", time.strftime("%Y-%m-%dT%H%M%SZ-settings.txt", time.gmtime()))
    saved.parent.mkdir(parents=True, exist_ok=True)
    saved.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"# Saved as {saved}")
