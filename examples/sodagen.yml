# yaml-language-server: $schema=../sodagen.schema.json
quiet_dates: [2025-12-25, 2026-01-01]
severities:
  distribution: warn

templates:
  no_test_values:
    name: "{column} has no test values"
    query: SELECT COUNT(*) FROM {table} WHERE {period} AND LOWER({column}) LIKE 'test%'

tables:
  "*":
    apply:
      no_test_values: [product, coupon]
  orders:
    layer: fact
    date_column: created_at
    personal_columns: [customer_id]
    rules:
      - paid_at >= created_at
      - rule: status <> 'cancelled' OR paid_at IS NULL
        name: A cancelled order is never paid
    thresholds:
      - {metric: rows, warn: {min: 30}, fail: {min: 10}}
      - {metric: missing_percent, column: coupon, warn: {max: 90}}
