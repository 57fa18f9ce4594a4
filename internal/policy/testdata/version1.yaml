# Every key of version 1. This file must be read for ever, so it is never edited.
version: 1
targets:
  - ./lakehouse
  - abfss://Sales@onelake.dfs.fabric.microsoft.com/Shop.Lakehouse
exclude: [staging, "tmp_*"]
sku: F64
deep: true
defaults:
  layer: silver
  allow: [vacuum, clean-log]
  retention: 14d
  silence: [over-partitioned]
rules:
  - tables: [gold, "report_*"]
    consumer: directlake
    layer: gold
    target_size: 400MB
    row_group_rows: 8M
    zorder: [customer, "`order day`"]
    filter_columns: [address.city]
    engine: fabric
    deny: [purge]
  - tables: ledger
    retention: 90d
    allow: []
    deny: [properties]
    silence: [small-files]
budget:
  size: 50GB
  time: 30min
time_zone: Europe/Oslo
schedule: "30 2 * * *"
windows:
  - days: mon-fri
    from: "22:00"
    to: "05:00"
  - days: [sat, sun]
webhook:
  url_env: LAKETUNE_WEBHOOK_URL
