"""Tables that are a list of files: Delta, Iceberg, and Parquet on S3."""
