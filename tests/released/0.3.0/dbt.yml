anchors:
  - &shop_start |-  #: shop.period_start k6bijwbc
    COALESCE(CAST(NULLIF('{{ var("check_date", "") }}', '') AS DATE),
      (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
  - &shop_rows |-  #: shop.period_rows 2jiwcsix
    "day" = COALESCE(CAST(NULLIF('{{ var("check_date", "") }}', '') AS DATE),
      (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
models:
  - name: shop
    data_tests:
      - sodagen_columns:  #: shop.schema psyzq7pi
          name: shop__schema
          description: Columns and their types are as expected
          arguments:
            columns: [['day', 'date'], ['order_id', 'bigint'], ['store', 'varchar'], ['Team', 'varchar'],
                ['status', 'varchar'], ['Unit Price', 'double'], ['net', 'double']]
          config: {severity: error, tags: [sodagen]}
      # Had rows in each of 60 days.
      - sodagen_metric:  #: shop.loaded 63bsqkzc-4z6fb1 fail=1~ Rows()
          name: shop__loaded
          description: The day has rows
          arguments:
            expression: |-
              COUNT(*)
            rows: *shop_rows
          config: {fail_calc: max(value), severity: error, warn_if: '< 1', error_if: '< 1', tags: [sodagen]}
      # No exception in 60 days.
      - sodagen_metric:  #: shop.copy zlwtavuw-st22g1 fail=~0 SameAsBefore([Column('Unit Price'), net, store, Team, status])
          name: shop__copy
          description: The day is not a copy of the one before
          arguments:
            expression: |-
              CASE
                WHEN SUM(CAST(HASH("Unit Price", "net", "store", "Team",
                "status") % 1000000007 AS BIGINT)) = (SELECT SUM(CAST(HASH("Unit Price", "net", "store", "Team",
                "status") % 1000000007 AS BIGINT))
                FROM {{ ref('shop') }}
                WHERE "day" = (${start} - 1)) THEN 1 ELSE 0 END
            rows: *shop_rows
            start: *shop_start
          config: {severity: error, warn_if: '> count(case when value <= 0 then 1 end)',
              error_if: '> count(case when value <= 0 then 1 end)', tags: [sodagen]}
      # No exception in 60 days.
      - sodagen_metric:  #: shop.stuck zmfdyyvc-st22g1 fail=~0 Stuck([order_id, store, Team, status, Column('Unit Price'), net])
          name: shop__stuck
          description: No column is stuck on one value
          arguments:
            expression: |-
              CASE WHEN MIN("order_id") = MAX("order_id") THEN 1 ELSE 0 END
                + CASE WHEN MIN("store") = MAX("store") THEN 1 ELSE 0 END
                + CASE WHEN MIN("Team") = MAX("Team") THEN 1 ELSE 0 END
                + CASE WHEN MIN("status") = MAX("status") THEN 1 ELSE 0 END
                + CASE WHEN MIN("Unit Price") = MAX("Unit Price") THEN 1 ELSE 0 END
                + CASE WHEN MIN("net") = MAX("net") THEN 1 ELSE 0 END
            rows: *shop_rows
          config: {severity: error, warn_if: '> count(case when value <= 0 then 1 end)',
              error_if: '> count(case when value <= 0 then 1 end)', tags: [sodagen]}
      # Rows without one are in no period, so the whole table is searched. None so far.
      - sodagen_query:  #: shop.dated xmtahqgk-eonum1 fail=~0 Undated(Sql('{0} IS NULL OR {0} < {1} OR {0} >= {2}', as_stored(day), Date('1970-01-02'), Date('2100-01-01')))
          name: shop__dated
          description: Every row has a date
          arguments:
            query: |-
              SELECT COUNT(*)
              FROM {{ ref('shop') }}
              WHERE "day" IS NULL OR "day" < DATE '1970-01-02' OR "day" >= DATE '2100-01-01'
          config: {fail_calc: max(value), severity: error, error_if: '> 0', tags: [sodagen]}
      # The longest run of days with under 34 rows: 0 so far. Rows must stay for 15 days.
      - sodagen_query:  #: shop.kept 53sprq6a-bfqlv1 warn=~2 fail=~6 LostPeriods(Calendar(Day(), BusinessDate([day])), 119, 15, Date('2025-05-01'), fewest=34)
          name: shop__kept
          description: Earlier days still have their rows
          arguments:
            query: |-
              WITH
              loaded AS (SELECT (${start} - "day") AS ago
                FROM {{ ref('shop') }}
                WHERE "day" >= (${start} - 119) AND "day" < ${start}
                GROUP BY 1
                HAVING COUNT(*) >= 34),
              oldest AS (SELECT GREATEST(COALESCE(MAX(ago), 0),
                LEAST(15, (${start} - DATE '2025-05-01')) + 1) AS ago
                FROM loaded),
              with_ends AS (SELECT ago
                FROM loaded
                UNION ALL SELECT 0
                UNION ALL SELECT ago
                FROM oldest),
              runs AS (SELECT ago - LAG(ago) OVER (ORDER BY ago NULLS FIRST) - 1 AS lost
                FROM with_ends)
              SELECT GREATEST(MAX(lost), 0)
              FROM runs
            start: *shop_start
          config: {fail_calc: max(value), severity: error, warn_if: '> 2', error_if: '> 6', tags: [sodagen]}
      # Usually 57 to 62 a day.
      - sodagen_metric:  #: shop.rows vjaa4jzv-i2zgq1 warn=51~68 fail=32~110 Rows()
          name: shop__rows
          description: Number of rows is as usual
          arguments:
            expression: |-
              COUNT(*)
            rows: *shop_rows
          config: {fail_calc: max(value), severity: error, warn_if: 'not between 21 and 68',
              error_if: 'not between 32 and 110', tags: [sodagen]}
      # Usually 97.5 to 103 rows for each 100 in the 7 days before.
      - sodagen_query:  #: shop.trend wz5egevd-obwti1 warn=45~ fail=30~ Trend(7)
          name: shop__trend
          description: The last 7 days have not fallen far below the 7 before
          arguments:
            query: |-
              SELECT COALESCE(100.0 * COUNT(CASE WHEN "day" >= (${start} - 6) THEN 1 END)
                / NULLIF(COUNT(CASE WHEN "day" < (${start} - 6) THEN 1 END), 0), 100)
              FROM {{ ref('shop') }}
              WHERE "day" >= (${start} - 13) AND "day" < (${start} + 1)
            start: *shop_start
          config: {severity: error, warn_if: '> count(case when value >= 45 then 1 end)',
              error_if: '> count(case when value >= 30 then 1 end)', tags: [sodagen]}
    columns:
      - name: order_id
        data_tests:
          # No exception in 60 days.
          - sodagen_metric:  #: shop.order_id__holes dghz32es-st22g1 warn=~0 Holes(order_id)
              name: shop__order_id__holes
              description: order_id runs without holes
              arguments:
                expression: |-
                  COALESCE(ABS(MAX("order_id") - MIN("order_id") + 1 - COUNT(DISTINCT "order_id")), 0)
                rows: *shop_rows
              config: {severity: warn, warn_if: '> count(case when value <= 0 then 1 end)', tags: [sodagen]}
          # No exception in 60 days.
          - unique:  #: shop.order_id__unique n726azlt-st22g1 fail=~0 Duplicates([order_id])
              name: shop__order_id__unique
              description: Ours, no order twice
              config: {severity: error, error_if: '> 0', where: *shop_rows, tags: [sodagen]}
          # No exception in 60 days.
          - sodagen_query:  #: shop.order_id__new_keys 3ukculuj-st22g1 warn=~0 fail=~15 Seen(Recurring(order_id, 7))
              name: shop__order_id__new_keys
              description: No order_id was already used in the last 7 days
              arguments:
                query: |-
                  SELECT COALESCE(SUM(CASE WHEN ever > n THEN n END), 0)
                  FROM (SELECT COUNT(CASE WHEN "day" = ${start} THEN 1 END) AS n, COUNT(*) AS ever
                    FROM {{ ref('shop') }}
                    WHERE "day" >= (${start} - 7) AND "day" < (${start} + 1) AND "order_id" IS NOT NULL
                    GROUP BY "order_id") AS by_value
                start: *shop_start
              config: {fail_calc: max(value), severity: error, warn_if: '> 0', error_if: '> 15', tags: [sodagen]}
          # Never missing in 60 days.
          - not_null:  #: shop.order_id__filled 2ebtn3fo-vxkfh1 fail=~0 Missing(order_id)
              name: shop__order_id__filled
              description: order_id is always filled in
              config: {severity: error, error_if: '> 0', where: *shop_rows, tags: [sodagen]}
      - name: store
        data_tests:
          # Agreed with finance.
          # Never missing in 60 days.
          - not_null:  #: shop.store__filled tjoskzvj-vxkfh1 fail=~0 Missing(store)
              name: shop__store__filled
              description: store is always filled in
              config: {severity: error, error_if: '> 0', where: *shop_rows, tags: [sodagen]}
          # No exception in 60 days.
          - accepted_values:  #: shop.store__values rld7nqsr-st22g1 warn=~0 fail=~15 Invalid(store, allowed=['Kyiv', 'Oslo', 'Rome'])
              name: shop__store__values
              description: store is one of the known values
              arguments:
                values: ['Kyiv', 'Oslo', 'Rome']
              config: {fail_calc: 'coalesce(sum(n_records), 0)', severity: error, warn_if: '> 0',
                  error_if: '> 15', where: *shop_rows, tags: [sodagen]}
          # Regular ones have had rows in nearly all recent periods. No exception in 46 days.
          - sodagen_query:  #: shop.store__segments dluz4tw4-xcetj1 warn=~0 LostMembers(store, 28, expected=7)
              name: shop__store__segments
              description: Every regular store has rows
              arguments:
                query: |-
                  WITH
                  by_period AS (SELECT "store" AS m, (${start} - "day") AS ago, COUNT(*) AS n
                    FROM {{ ref('shop') }}
                    WHERE "day" >= (${start} - 28) AND "day" < (${start} + 1) AND "store" IS NOT NULL
                    GROUP BY 1, 2),
                  with_totals AS (SELECT m, ago, n, SUM(n) OVER (PARTITION BY ago) AS total,
                    SUM(CASE WHEN ago = 0 THEN n END) OVER () AS total_now,
                    SUM(CASE WHEN ago > 0 THEN n END) OVER () AS total_before
                    FROM by_period),
                  lost AS (SELECT m, 100.0 * SUM(n) / SUM(total) AS usual_share
                    FROM with_totals
                    GROUP BY m
                    HAVING MIN(ago) > 0 AND COUNT(*) > 9 AND 100 * SUM(total) >= 90 * MAX(total_before)
                      AND 1.0 * SUM(n) / SUM(total) * MAX(total_now) > 7 * LEAST(1, VAR_POP(n) / AVG(n)))
                  SELECT COUNT(*)
                  FROM lost
                start: *shop_start
              config: {fail_calc: max(value), severity: warn, warn_if: '> 0', tags: [sodagen]}
          # Usually 0.36 to 1.9 of its own usual steps, for the member that is farthest from its recent level.
          - sodagen_query:  #: shop.store__member_rows 5gssyalj-trt3u1 warn=~9 fail=~18 MemberRows(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, fewest=8)
              name: shop__store__member_rows
              description: Number of rows for each store is as usual
              arguments:
                query: |-
                  WITH
                  by_period AS (SELECT "store" AS m, (${start} - "day") AS ago, COUNT(*) AS n,
                    LN(CAST(COUNT(*) + 5 AS DOUBLE)) AS own
                    FROM {{ ref('shop') }}
                    WHERE "day" >= (${start} - 28) AND "day" < (${start} + 1) AND "store" IS NOT NULL
                    GROUP BY 1, 2),
                  against_all AS (SELECT m, ago, n,
                    own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
                    FROM by_period),
                  steps AS (SELECT m, ago, n, v,
                    ABS(v
                    - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 1 FOLLOWING
                    AND 1 FOLLOWING)) AS step
                    FROM against_all),
                  scores AS (SELECT ABS(MAX(CASE WHEN ago = 0 THEN v END)
                    - MEDIAN(CASE WHEN ago IN (1, 2, 3, 4, 5, 6, 7) THEN v END))
                    / (AVG(CASE WHEN ago > 0 THEN step END) + 0.04) AS score
                    FROM steps
                    GROUP BY m
                    HAVING COUNT(step) > 9 AND AVG(n) >= 8)
                  SELECT COALESCE(MAX(score), 0)
                  FROM scores
                start: *shop_start
              config: {severity: error, warn_if: '> count(case when value <= 9 then 1 end)',
                  error_if: '> count(case when value <= 18 then 1 end)', tags: [sodagen]}
      - name: Team
        quote: true
        data_tests:
          # Never missing in 60 days.
          - sodagen_metric:  #: shop.team__filled_5e6794 qxftxw2d-vxkfh1 fail=~0 Missing(Team, stand_ins=['', ' ', 'null', 'NULL', 'N/A', 'n/a', 'None', 'nan', 'NaN'])
              name: shop__team__filled_5e6794
              description: Team is always filled in
              arguments:
                expression: |-
                  COUNT(CASE
                    WHEN "Team" IS NULL
                    OR "Team" IN ('', ' ', 'null', 'NULL', 'N/A', 'n/a', 'None', 'nan', 'NaN') THEN 1 END)
                rows: *shop_rows
              config: {fail_calc: max(value), severity: error, error_if: '> 0', tags: [sodagen]}
          # Regular ones have had rows in nearly all recent periods. No exception in 46 days.
          - sodagen_query:  #: shop.team__segments_e991a2 37u2tc3x-xcetj1 warn=~0 LostMembers(Team, 28, expected=15)
              name: shop__team__segments_e991a2
              description: Every regular Team has rows
              arguments:
                query: |-
                  WITH
                  by_period AS (SELECT "Team" AS m, (${start} - "day") AS ago, COUNT(*) AS n
                    FROM {{ ref('shop') }}
                    WHERE "day" >= (${start} - 28) AND "day" < (${start} + 1) AND "Team" IS NOT NULL
                    GROUP BY 1, 2),
                  with_totals AS (SELECT m, ago, n, SUM(n) OVER (PARTITION BY ago) AS total,
                    SUM(CASE WHEN ago = 0 THEN n END) OVER () AS total_now,
                    SUM(CASE WHEN ago > 0 THEN n END) OVER () AS total_before
                    FROM by_period),
                  lost AS (SELECT m, 100.0 * SUM(n) / SUM(total) AS usual_share
                    FROM with_totals
                    GROUP BY m
                    HAVING MIN(ago) > 0 AND COUNT(*) > 9 AND 100 * SUM(total) >= 90 * MAX(total_before)
                      AND 1.0 * SUM(n) / SUM(total) * MAX(total_now) > 15 * LEAST(1, VAR_POP(n) / AVG(n)))
                  SELECT COUNT(*)
                  FROM lost
                start: *shop_start
              config: {fail_calc: max(value), severity: warn, warn_if: '> 0', tags: [sodagen]}
          # Usually 0% of rows have a value that is not in the 28 days before.
          - sodagen_query:  #: shop.team__new_values_8c60cb 6erfemwm-fxbye1 warn=~7 fail=~24 SeenShare(Recurring(Team, 28), unseen=True)
              name: shop__team__new_values_8c60cb
              description: Share of new values of Team is as usual
              arguments:
                query: |-
                  SELECT COALESCE(100.0 * SUM(CASE WHEN ever = n THEN n END) / NULLIF(SUM(n), 0), 0)
                  FROM (SELECT COUNT(CASE WHEN "day" = ${start} THEN 1 END) AS n, COUNT(*) AS ever
                    FROM {{ ref('shop') }}
                    WHERE "day" >= (${start} - 28) AND "day" < (${start} + 1) AND "Team" IS NOT NULL
                    GROUP BY "Team") AS by_value
                start: *shop_start
              config: {severity: error, warn_if: '> count(case when value <= 7 then 1 end)',
                  error_if: '> count(case when value <= 24 then 1 end)', tags: [sodagen]}
          # Usually 0.069 to 1.5 of its own usual steps, for the member that is farthest from its recent level.
          - sodagen_query:  #: shop.team__member_rows_c51669 ylortney-3n27i1 warn=~9 fail=~16 MemberRows(Team, 28, [7, 14, 21, 28], together=True, fewest=8)
              name: shop__team__member_rows_c51669
              description: Number of rows for each Team is as usual
              arguments:
                query: |-
                  WITH
                  by_period AS (SELECT "Team" AS m, (${start} - "day") AS ago, COUNT(*) AS n,
                    LN(CAST(COUNT(*) + 5 AS DOUBLE)) AS own
                    FROM {{ ref('shop') }}
                    WHERE "day" >= (${start} - 28) AND "day" < (${start} + 1) AND "Team" IS NOT NULL
                    GROUP BY 1, 2),
                  against_all AS (SELECT m, ago, n,
                    own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
                    FROM by_period),
                  steps AS (SELECT m, ago, n, v,
                    ABS(v
                    - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 7 FOLLOWING
                    AND 7 FOLLOWING)) AS step
                    FROM against_all),
                  scores AS (SELECT ABS(MAX(CASE WHEN ago = 0 THEN v END)
                    - MEDIAN(CASE WHEN ago IN (7, 14, 21, 28) THEN v END))
                    / (AVG(CASE WHEN ago > 0 THEN step END) + 0.04) AS score
                    FROM steps
                    GROUP BY m
                    HAVING COUNT(step) > 9 AND AVG(n) >= 8)
                  SELECT COALESCE(MAX(score), 0)
                  FROM scores
                start: *shop_start
              config: {severity: error, warn_if: '> count(case when value <= 9 then 1 end)',
                  error_if: '> count(case when value <= 16 then 1 end)', tags: [sodagen]}
      - name: status
        data_tests:
          # Never missing in 60 days.
          - not_null:  #: shop.status__filled scvboifl-vxkfh1 fail=~0 Missing(status)
              name: shop__status__filled
              description: status is always filled in
              config: {severity: error, error_if: '> 0', where: *shop_rows, tags: [sodagen]}
          # No exception in 60 days.
          - accepted_values:  #: shop.status__values bm54wpwm-st22g1 warn=~0 fail=~15 Invalid(status, allowed=['new', 'paid'])
              name: shop__status__values
              description: status is one of the known values
              arguments:
                values: ['new', 'paid']
              config: {fail_calc: 'coalesce(sum(n_records), 0)', severity: error, warn_if: '> 0',
                  error_if: '> 15', where: *shop_rows, tags: [sodagen]}
          # Usually 37.3% to 60.4% a day.
          - sodagen_metric:  #: shop.status__share mcghav2a-etigx1 warn=22~76 fail=3~94 Percent(HasValue(status, ['paid']), of=status)
              name: shop__status__share
              description: Share of rows where status is “paid” is as usual
              arguments:
                expression: |-
                  100.0 * COUNT(CASE WHEN "status" = 'paid' THEN 1 END) / NULLIF(COUNT("status"), 0)
                rows: *shop_rows
              config: {severity: error, warn_if: '> count(case when value between 22 and 76 then 1 end)',
                  error_if: '> count(case when value between 3 and 94 then 1 end)', tags: [sodagen]}
      - name: Unit Price
        quote: true
        data_tests:
          # Never missing in 60 days.
          - not_null:  #: shop.unit_price__filled_9ff87e tl6outkv-vxkfh1 fail=~0 Missing(Column('Unit Price'))
              name: shop__unit_price__filled_9ff87e
              description: Unit Price is always filled in
              config: {severity: error, error_if: '> 0', where: *shop_rows, tags: [sodagen]}
          # Values ran from 25.1 to 78.4, and the range leaves room for new ones. No exception in 60 days.
          - sodagen_metric:  #: shop.unit_price__range_18559a xjvmqe7d-ho4rm1 warn=~0 fail=~15 Invalid(Column('Unit Price'), low=5.0, high=95.0)
              name: shop__unit_price__range_18559a
              description: Unit Price is between 5 and 95
              arguments:
                expression: |-
                  COUNT(CASE WHEN NOT "Unit Price" >= 5 OR NOT "Unit Price" <= 95 THEN 1 END)
                rows: *shop_rows
              config: {fail_calc: max(value), severity: error, warn_if: '> 0', error_if: '> 15', tags: [sodagen]}
          # Usually 0% to 1.8% of the values are whole.
          - sodagen_metric:  #: shop.unit_price__rounded_e6bd41 zv7j4kyh-45cmz1 warn=~22 fail=~55 Percent(Matching(Sql('{0} = ROUND({0})', Column('Unit Price'))), of=Column('Unit Price'))
              name: shop__unit_price__rounded_e6bd41
              description: Unit Price has not been rounded to whole numbers
              arguments:
                expression: |-
                  100.0 * COUNT(CASE WHEN "Unit Price" = ROUND("Unit Price") THEN 1 END)
                    / NULLIF(COUNT("Unit Price"), 0)
                rows: *shop_rows
              config: {severity: error, warn_if: '> count(case when value <= 22 then 1 end)',
                  error_if: '> count(case when value <= 55 then 1 end)', tags: [sodagen]}
          # Usually 0.12 to 0.92 of its own usual steps, for the member that is farthest from its recent level.
          - sodagen_query:  #: shop.unit_price__member_level_cca343 hpczmh7t-y5nxh1 warn=~9 fail=~16 MemberLevel(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=Column('Unit Price'), pad=10.0)
              name: shop__unit_price__member_level_cca343
              description: Unit Price is as usual for each store
              arguments:
                query: |-
                  WITH
                  by_period AS (SELECT "store" AS m, (${start} - "day") AS ago, COUNT(*) AS n,
                    AVG(LN(ABS(CAST("Unit Price" AS DOUBLE)) + 10)) AS own
                    FROM {{ ref('shop') }}
                    WHERE "day" >= (${start} - 28) AND "day" < (${start} + 1) AND "store" IS NOT NULL
                      AND ABS(CAST("Unit Price" AS DOUBLE)) < 1e30
                    GROUP BY 1, 2),
                  against_all AS (SELECT m, ago, n,
                    own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
                    FROM by_period),
                  steps AS (SELECT m, ago, n, v,
                    ABS(v
                    - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 1 FOLLOWING
                    AND 1 FOLLOWING)) AS step
                    FROM against_all),
                  scores AS (SELECT ABS(MAX(CASE WHEN ago = 0 THEN v END)
                    - MEDIAN(CASE WHEN ago IN (1, 2, 3, 4, 5, 6, 7) THEN v END))
                    / ((AVG(CASE WHEN ago > 0 THEN step END) + 0.04)
                    * SQRT(GREATEST(1, AVG(n) / MAX(CASE WHEN ago = 0 THEN n END)))) AS score
                    FROM steps
                    GROUP BY m
                    HAVING COUNT(step) > 9)
                  SELECT COALESCE(MAX(score), 0)
                  FROM scores
                start: *shop_start
              config: {severity: error, warn_if: '> count(case when value <= 9 then 1 end)',
                  error_if: '> count(case when value <= 16 then 1 end)', tags: [sodagen]}
          # Usually 0.047 to 0.58 of its own usual steps, for the member that is farthest from its recent level.
          - sodagen_query:  #: shop.unit_price__member_level_b95658 6l25yk6f-5bn3n1 warn=~8 fail=~16 MemberLevel(Team, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=Column('Unit Price'), pad=10.0)
              name: shop__unit_price__member_level_b95658
              description: Unit Price is as usual for each Team
              arguments:
                query: |-
                  WITH
                  by_period AS (SELECT "Team" AS m, (${start} - "day") AS ago, COUNT(*) AS n,
                    AVG(LN(ABS(CAST("Unit Price" AS DOUBLE)) + 10)) AS own
                    FROM {{ ref('shop') }}
                    WHERE "day" >= (${start} - 28) AND "day" < (${start} + 1) AND "Team" IS NOT NULL
                      AND ABS(CAST("Unit Price" AS DOUBLE)) < 1e30
                    GROUP BY 1, 2),
                  against_all AS (SELECT m, ago, n,
                    own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
                    FROM by_period),
                  steps AS (SELECT m, ago, n, v,
                    ABS(v
                    - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 1 FOLLOWING
                    AND 1 FOLLOWING)) AS step
                    FROM against_all),
                  scores AS (SELECT ABS(MAX(CASE WHEN ago = 0 THEN v END)
                    - MEDIAN(CASE WHEN ago IN (1, 2, 3, 4, 5, 6, 7) THEN v END))
                    / ((AVG(CASE WHEN ago > 0 THEN step END) + 0.04)
                    * SQRT(GREATEST(1, AVG(n) / MAX(CASE WHEN ago = 0 THEN n END)))) AS score
                    FROM steps
                    GROUP BY m
                    HAVING COUNT(step) > 9)
                  SELECT COALESCE(MAX(score), 0)
                  FROM scores
                start: *shop_start
              config: {severity: error, warn_if: '> count(case when value <= 8 then 1 end)',
                  error_if: '> count(case when value <= 16 then 1 end)', tags: [sodagen]}
          # Usually 48.7 to 51.6.
          - sodagen_metric:  #: shop.unit_price__mean_82c23f 4uywi2y4-cpzm71 warn=44.5~55.5 fail=26~95 Mean(Column('Unit Price'), high_cap=95.0)
              name: shop__unit_price__mean_82c23f
              description: Average Unit Price is as usual
              arguments:
                expression: |-
                  AVG(CASE WHEN "Unit Price" <= 95 THEN "Unit Price" WHEN "Unit Price" IS NOT NULL THEN 95 END)
                rows: *shop_rows
              config: {severity: error, warn_if: '> count(case when value between 44.5 and 55.5 then 1 end)',
                  error_if: '> count(case when value between 26 and 95 then 1 end)', tags: [sodagen]}
      - name: net
        data_tests:
          # Never missing in 60 days.
          - not_null:  #: shop.net__filled svmmfjqc-vxkfh1 fail=~0 Missing(net)
              name: shop__net__filled
              description: net is always filled in
              config: {severity: error, error_if: '> 0', where: *shop_rows, tags: [sodagen]}
          # Values ran from 14.2 to 59.9, and the range leaves room for new ones. No exception in 60 days.
          - sodagen_metric:  #: shop.net__range hp76gjwv-fw6xb1 warn=~0 fail=~15 Invalid(net, low=3.0, high=80.0)
              name: shop__net__range
              description: net is between 3 and 80
              arguments:
                expression: |-
                  COUNT(CASE WHEN NOT "net" >= 3 OR NOT "net" <= 80 THEN 1 END)
                rows: *shop_rows
              config: {fail_calc: max(value), severity: error, warn_if: '> 0', error_if: '> 15', tags: [sodagen]}
          # Your rule: “net > 1”. No exception in 60 days.
          - sodagen_metric:  #: shop.net__rule_13eb1f ut5i4dhe-qconq1 fail=~0 Matching(Sql('NOT ({0})', Raw('"net" > 1', columns=[net])))
              name: shop__net__rule_13eb1f
              description: net > 1
              arguments:
                expression: |-
                  COUNT(CASE WHEN NOT ("net" > 1) THEN 1 END)
                rows: *shop_rows
              config: {fail_calc: max(value), severity: error, error_if: '> 0', tags: [sodagen]}
          # Your rule: “net < 900”. No exception in 60 days.
          - sodagen_metric:  #: shop.net__rule_97eaea iqbvk6ot-mfht61 fail=~0 Matching(Sql('NOT ({0})', Raw('"net" < 900', columns=[net])))
              name: shop__net__rule_97eaea
              description: net < 900
              arguments:
                expression: |-
                  COUNT(CASE WHEN NOT ("net" < 900) THEN 1 END)
                rows: *shop_rows
              config: {fail_calc: max(value), severity: error, error_if: '> 0', tags: [sodagen]}
          # Usually 0.21 to 1.2 of its own usual steps, for the member that is farthest from its recent level.
          - sodagen_query:  #: shop.net__member_level_4893ca gqyof6he-azfe51 warn=~9 fail=~16 MemberLevel(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=net, pad=6.0)
              name: shop__net__member_level_4893ca
              description: net is as usual for each store
              arguments:
                query: |-
                  WITH
                  by_period AS (SELECT "store" AS m, (${start} - "day") AS ago, COUNT(*) AS n,
                    AVG(LN(ABS(CAST("net" AS DOUBLE)) + 6)) AS own
                    FROM {{ ref('shop') }}
                    WHERE "day" >= (${start} - 28) AND "day" < (${start} + 1) AND "store" IS NOT NULL
                      AND ABS(CAST("net" AS DOUBLE)) < 1e30
                    GROUP BY 1, 2),
                  against_all AS (SELECT m, ago, n,
                    own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
                    FROM by_period),
                  steps AS (SELECT m, ago, n, v,
                    ABS(v
                    - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 1 FOLLOWING
                    AND 1 FOLLOWING)) AS step
                    FROM against_all),
                  scores AS (SELECT ABS(MAX(CASE WHEN ago = 0 THEN v END)
                    - MEDIAN(CASE WHEN ago IN (1, 2, 3, 4, 5, 6, 7) THEN v END))
                    / ((AVG(CASE WHEN ago > 0 THEN step END) + 0.04)
                    * SQRT(GREATEST(1, AVG(n) / MAX(CASE WHEN ago = 0 THEN n END)))) AS score
                    FROM steps
                    GROUP BY m
                    HAVING COUNT(step) > 9)
                  SELECT COALESCE(MAX(score), 0)
                  FROM scores
                start: *shop_start
              config: {severity: error, warn_if: '> count(case when value <= 9 then 1 end)',
                  error_if: '> count(case when value <= 16 then 1 end)', tags: [sodagen]}
          # Usually 0.045 to 0.66 of its own usual steps, for the member that is farthest from its recent level.
          - sodagen_query:  #: shop.net__member_level_d37afc r44neona-jgneo1 warn=~8 fail=~16 MemberLevel(Team, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=net, pad=6.0)
              name: shop__net__member_level_d37afc
              description: net is as usual for each Team
              arguments:
                query: |-
                  WITH
                  by_period AS (SELECT "Team" AS m, (${start} - "day") AS ago, COUNT(*) AS n,
                    AVG(LN(ABS(CAST("net" AS DOUBLE)) + 6)) AS own
                    FROM {{ ref('shop') }}
                    WHERE "day" >= (${start} - 28) AND "day" < (${start} + 1) AND "Team" IS NOT NULL
                      AND ABS(CAST("net" AS DOUBLE)) < 1e30
                    GROUP BY 1, 2),
                  against_all AS (SELECT m, ago, n,
                    own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
                    FROM by_period),
                  steps AS (SELECT m, ago, n, v,
                    ABS(v
                    - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 1 FOLLOWING
                    AND 1 FOLLOWING)) AS step
                    FROM against_all),
                  scores AS (SELECT ABS(MAX(CASE WHEN ago = 0 THEN v END)
                    - MEDIAN(CASE WHEN ago IN (1, 2, 3, 4, 5, 6, 7) THEN v END))
                    / ((AVG(CASE WHEN ago > 0 THEN step END) + 0.04)
                    * SQRT(GREATEST(1, AVG(n) / MAX(CASE WHEN ago = 0 THEN n END)))) AS score
                    FROM steps
                    GROUP BY m
                    HAVING COUNT(step) > 9)
                  SELECT COALESCE(MAX(score), 0)
                  FROM scores
                start: *shop_start
              config: {severity: error, warn_if: '> count(case when value <= 8 then 1 end)',
                  error_if: '> count(case when value <= 16 then 1 end)', tags: [sodagen]}
          # Usually 31.6 to 33.7.
          - sodagen_metric:  #: shop.net__mean lyea2ojc-6ypft1 warn=29~35.6 fail=16~60 Mean(net, high_cap=80.0)
              name: shop__net__mean
              description: Average net is as usual
              arguments:
                expression: |-
                  AVG(CASE WHEN "net" <= 80 THEN "net" WHEN "net" IS NOT NULL THEN 80 END)
                rows: *shop_rows
              config: {severity: error, warn_if: '> count(case when value between 29 and 35.6 then 1 end)',
                  error_if: '> count(case when value between 16 and 60 then 1 end)', tags: [sodagen]}
#:shop: note shop, by day of day. Fitted on 2025-05-01 to 2025-06-29.
#:shop: format 2
#:shop: table "shop"
#:shop: file "shop.parquet"
#:shop: engine "duckdb"
#:shop: period {"date_column": "day", "grain": "day", "kind": "events"}
#:shop: options {"personal_columns": ["Team"], "rules": [{"rule": "net > 1"}, {"rule": "net < 900"}]}
#:shop: personal ["Team"]
#:shop: fit "s4wvyoxi"
#:shop: wrote * copy dated kept loaded period_rows period_start rows schema
#:shop: wrote * stuck trend
#:shop: wrote ct3cjdlr__* type
#:shop: wrote day__* type
#:shop: wrote lgcqhhyq__* type
#:shop: wrote net__* at_most_0581fc filled mean member_level_4893ca member_level_d37afc range rule_13eb1f rule_97eaea
#:shop: wrote net__* type
#:shop: wrote order_id__* filled holes new_keys type unique
#:shop: wrote status__* filled share type values
#:shop: wrote store__* filled member_rows segments type values
#:shop: wrote team__* filled_5e6794 member_rows_c51669 new_values_8c60cb segments_e991a2
#:shop: wrote unit_price__* filled_9ff87e mean_82c23f member_level_b95658 member_level_cca343 range_18559a rounded_e6bd41
