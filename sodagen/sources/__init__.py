"""The only code that talks to a database."""

# URL scheme: the engine's module, which is also the name of its extra, and its class.
ENGINES = {
    "duckdb": ("duckdb", "DuckDBSource"),
    "postgres": ("postgres", "PostgresSource"),
    "postgresql": ("postgres", "PostgresSource"),
    "trino": ("trino", "TrinoSource"),
    "sc": ("spark", "SparkSource"),
    "clickhouse": ("clickhouse", "ClickHouseSource"),
    "clickhouses": ("clickhouse", "ClickHouseSource"),
    "chdb": ("clickhouse", "ClickHouseSource"),
    "mysql": ("mysql", "MySQLSource"),
    "mariadb": ("mysql", "MySQLSource"),
    "snowflake": ("snowflake", "SnowflakeSource"),
    "bigquery": ("bigquery", "BigQuerySource"),
    "athena": ("athena", "AthenaSource"),
    **dict.fromkeys(("maxcompute", "odps"), ("maxcompute", "MaxComputeSource")),
    "hive": ("hive", "HiveSource"),
    "impala": ("hive", "ImpalaSource"),
    **dict.fromkeys(("sqlserver", "mssql", "fabric", "synapse"), ("sqlserver", "SQLServerSource")),
}
