apiVersion: v3.1.0
kind: DataContract
id: shop
version: '1.0.0'
status: draft
servers:
  - server: local
    type: local
    path: shop.parquet
    format: parquet
schema:
  - name: shop
    properties:
      - name: day
        logicalType: date
        physicalType: date
      - name: order_id
        logicalType: integer
        physicalType: bigint
        required: true
        primaryKey: true
        primaryKeyPosition: 1
        quality:
          # No exception in 60 days.
          - id: order_id__holes  #: shop.order_id__holes 5djsfppf-st22g1 warn=~0 Holes(order_id)
            description: order_id runs without holes
            dimension: coverage
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COALESCE(ABS(MAX("order_id") - MIN("order_id") + 1 - COUNT(DISTINCT "order_id")), 0)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBe: 0
            severity: warning
          # No exception in 60 days.
          - id: order_id__unique  #: shop.order_id__unique l3of4obm-st22g1 fail=~0 Duplicates([order_id])
            description: Ours, no order twice
            dimension: uniqueness
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT("order_id") - COUNT(DISTINCT "order_id")
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBe: 0
            severity: error
          # No exception in 60 days.
          - id: order_id__new_keys  #: shop.order_id__new_keys rqv3uhxb-st22g1 warn=~0 fail=~15 Seen(Recurring(order_id, 7))
            description: No order_id was already used in the last 7 days
            dimension: uniqueness
            type: sql
            query: &shop_order_id__new_keys |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT *
              FROM (SELECT COALESCE(SUM(CASE WHEN ever > n THEN n END), 0)
                FROM (SELECT COUNT(CASE WHEN "day" = (SELECT period_start FROM newest) THEN 1 END) AS n,
                  COUNT(*) AS ever
                  FROM "shop"
                  WHERE "day" >= ((SELECT period_start FROM newest) - 7)
                    AND "day" < ((SELECT period_start FROM newest) + 1) AND "order_id" IS NOT NULL
                  GROUP BY "order_id") AS by_value) AS measured
            mustBeLessOrEqualTo: 15
            severity: error
          - id: order_id__new_keys_warning  #: shop.order_id__new_keys
            description: No order_id was already used in the last 7 days
            dimension: uniqueness
            type: sql
            query: *shop_order_id__new_keys
            mustBe: 0
            severity: warning
          # Never missing in 60 days.
          - id: order_id__filled  #: shop.order_id__filled hiix5t67-vxkfh1 fail=~0 Missing(order_id)
            description: order_id is always filled in
            dimension: completeness
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE WHEN "order_id" IS NULL THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBe: 0
            severity: error
      - name: store
        logicalType: string
        physicalType: varchar
        required: true
        quality:
          # Agreed with finance.
          # Never missing in 60 days.
          - id: store__filled  #: shop.store__filled 2b5f3nfz-vxkfh1 fail=~0 Missing(store)
            description: store is always filled in
            dimension: completeness
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE WHEN "store" IS NULL THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBe: 0
            severity: error
          # No exception in 60 days.
          - id: store__values  #: shop.store__values rd62kffm-st22g1 warn=~0 fail=~15 Invalid(store, allowed=['Kyiv', 'Oslo', 'Rome'])
            description: store is one of the known values
            dimension: conformity
            type: sql
            query: &shop_store__values |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE WHEN "store" NOT IN ('Kyiv', 'Oslo', 'Rome') THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBeLessOrEqualTo: 15
            severity: error
          - id: store__values_warning  #: shop.store__values
            description: store is one of the known values
            dimension: conformity
            type: sql
            query: *shop_store__values
            mustBe: 0
            severity: warning
          # Regular ones have had rows in nearly all recent periods. No exception in 46 days.
          - id: store__segments  #: shop.store__segments 5uc7ktcm-xcetj1 warn=~0 LostMembers(store, 28, expected=7)
            description: Every regular store has rows
            dimension: coverage
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT *
              FROM (WITH
                by_period AS (SELECT "store" AS m, ((SELECT period_start FROM newest) - "day") AS ago,
                  COUNT(*) AS n
                  FROM "shop"
                  WHERE "day" >= ((SELECT period_start FROM newest) - 28)
                    AND "day" < ((SELECT period_start FROM newest) + 1) AND "store" IS NOT NULL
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
                FROM lost) AS measured
            mustBe: 0
            severity: warning
          # Usually 0.36 to 1.9 of its own usual steps, for the member that is farthest from its recent level.
          - id: store__member_rows  #: shop.store__member_rows 7eds3k3o-trt3u1 warn=~9 fail=~18 MemberRows(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, fewest=8)
            description: Number of rows for each store is as usual
            dimension: coverage
            type: sql
            query: &shop_store__member_rows |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT *
              FROM (WITH
                by_period AS (SELECT "store" AS m, ((SELECT period_start FROM newest) - "day") AS ago,
                  COUNT(*) AS n, LN(CAST(COUNT(*) + 5 AS DOUBLE)) AS own
                  FROM "shop"
                  WHERE "day" >= ((SELECT period_start FROM newest) - 28)
                    AND "day" < ((SELECT period_start FROM newest) + 1) AND "store" IS NOT NULL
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
                FROM scores) AS measured
            mustBeLessOrEqualTo: 18
            severity: error
          - id: store__member_rows_warning  #: shop.store__member_rows
            description: Number of rows for each store is as usual
            dimension: coverage
            type: sql
            query: *shop_store__member_rows
            mustBeLessOrEqualTo: 9
            severity: warning
      - name: Team
        logicalType: string
        physicalType: varchar
        required: true
        classification: personal
        quality:
          # Never missing in 60 days.
          - id: team__filled_5e6794  #: shop.team__filled_5e6794 mk7gfipy-vxkfh1 fail=~0 Missing(Team, stand_ins=['', ' ', 'null', 'NULL', 'N/A', 'n/a', 'None', 'nan', 'NaN'])
            description: Team is always filled in
            dimension: completeness
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE
                WHEN "Team" IS NULL
                OR "Team" IN ('', ' ', 'null', 'NULL', 'N/A', 'n/a', 'None', 'nan', 'NaN') THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBe: 0
            severity: error
          # Regular ones have had rows in nearly all recent periods. No exception in 46 days.
          - id: team__segments_e991a2  #: shop.team__segments_e991a2 7vntuhfx-xcetj1 warn=~0 LostMembers(Team, 28, expected=15)
            description: Every regular Team has rows
            dimension: coverage
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT *
              FROM (WITH
                by_period AS (SELECT "Team" AS m, ((SELECT period_start FROM newest) - "day") AS ago,
                  COUNT(*) AS n
                  FROM "shop"
                  WHERE "day" >= ((SELECT period_start FROM newest) - 28)
                    AND "day" < ((SELECT period_start FROM newest) + 1) AND "Team" IS NOT NULL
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
                FROM lost) AS measured
            mustBe: 0
            severity: warning
          # Usually 0% of rows have a value that is not in the 28 days before.
          - id: team__new_values_8c60cb  #: shop.team__new_values_8c60cb gi23huas-fxbye1 warn=~7 fail=~24 SeenShare(Recurring(Team, 28), unseen=True)
            description: Share of new values of Team is as usual
            dimension: conformity
            type: sql
            query: &shop_team__new_values_8c60cb |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT *
              FROM (SELECT COALESCE(100.0 * SUM(CASE WHEN ever = n THEN n END) / NULLIF(SUM(n), 0), 0)
                FROM (SELECT COUNT(CASE WHEN "day" = (SELECT period_start FROM newest) THEN 1 END) AS n,
                  COUNT(*) AS ever
                  FROM "shop"
                  WHERE "day" >= ((SELECT period_start FROM newest) - 28)
                    AND "day" < ((SELECT period_start FROM newest) + 1) AND "Team" IS NOT NULL
                  GROUP BY "Team") AS by_value) AS measured
            mustBeLessOrEqualTo: 24
            severity: error
          - id: team__new_values_8c60cb_warning  #: shop.team__new_values_8c60cb
            description: Share of new values of Team is as usual
            dimension: conformity
            type: sql
            query: *shop_team__new_values_8c60cb
            mustBeLessOrEqualTo: 7
            severity: warning
          # Usually 0.069 to 1.5 of its own usual steps, for the member that is farthest from its recent level.
          - id: team__member_rows_c51669  #: shop.team__member_rows_c51669 47uceuye-3n27i1 warn=~9 fail=~16 MemberRows(Team, 28, [7, 14, 21, 28], together=True, fewest=8)
            description: Number of rows for each Team is as usual
            dimension: coverage
            type: sql
            query: &shop_team__member_rows_c51669 |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT *
              FROM (WITH
                by_period AS (SELECT "Team" AS m, ((SELECT period_start FROM newest) - "day") AS ago,
                  COUNT(*) AS n, LN(CAST(COUNT(*) + 5 AS DOUBLE)) AS own
                  FROM "shop"
                  WHERE "day" >= ((SELECT period_start FROM newest) - 28)
                    AND "day" < ((SELECT period_start FROM newest) + 1) AND "Team" IS NOT NULL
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
                FROM scores) AS measured
            mustBeLessOrEqualTo: 16
            severity: error
          - id: team__member_rows_c51669_warning  #: shop.team__member_rows_c51669
            description: Number of rows for each Team is as usual
            dimension: coverage
            type: sql
            query: *shop_team__member_rows_c51669
            mustBeLessOrEqualTo: 9
            severity: warning
      - name: status
        logicalType: string
        physicalType: varchar
        required: true
        quality:
          # Never missing in 60 days.
          - id: status__filled  #: shop.status__filled i3bgfpew-vxkfh1 fail=~0 Missing(status)
            description: status is always filled in
            dimension: completeness
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE WHEN "status" IS NULL THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBe: 0
            severity: error
          # No exception in 60 days.
          - id: status__values  #: shop.status__values b2idf47v-st22g1 warn=~0 fail=~15 Invalid(status, allowed=['new', 'paid'])
            description: status is one of the known values
            dimension: conformity
            type: sql
            query: &shop_status__values |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE WHEN "status" NOT IN ('new', 'paid') THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBeLessOrEqualTo: 15
            severity: error
          - id: status__values_warning  #: shop.status__values
            description: status is one of the known values
            dimension: conformity
            type: sql
            query: *shop_status__values
            mustBe: 0
            severity: warning
          # Usually 37.3% to 60.4% a day.
          - id: status__share  #: shop.status__share kwmne4xz-etigx1 warn=22~76 fail=3~94 Percent(HasValue(status, ['paid']), of=status)
            description: Share of rows where status is “paid” is as usual
            dimension: accuracy
            type: sql
            query: &shop_status__share |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT 100.0 * COUNT(CASE WHEN "status" = 'paid' THEN 1 END) / NULLIF(COUNT("status"), 0)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBeBetween: [3, 94]
            severity: error
          - id: status__share_warning  #: shop.status__share
            description: Share of rows where status is “paid” is as usual
            dimension: accuracy
            type: sql
            query: *shop_status__share
            mustBeBetween: [22, 76]
            severity: warning
      - name: Unit Price
        logicalType: number
        physicalType: double
        required: true
        quality:
          # Never missing in 60 days.
          - id: unit_price__filled_9ff87e  #: shop.unit_price__filled_9ff87e k2wpp4g2-vxkfh1 fail=~0 Missing(Column('Unit Price'))
            description: Unit Price is always filled in
            dimension: completeness
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE WHEN "Unit Price" IS NULL THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBe: 0
            severity: error
          # Values ran from 25.1 to 78.4, and the range leaves room for new ones. No exception in 60 days.
          - id: unit_price__range_18559a  #: shop.unit_price__range_18559a 7kjxfzhy-ho4rm1 warn=~0 fail=~15 Invalid(Column('Unit Price'), low=5.0, high=95.0)
            description: Unit Price is between 5 and 95
            dimension: conformity
            type: sql
            query: &shop_unit_price__range_18559a |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE WHEN NOT "Unit Price" >= 5 OR NOT "Unit Price" <= 95 THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBeLessOrEqualTo: 15
            severity: error
          - id: unit_price__range_18559a_warning  #: shop.unit_price__range_18559a
            description: Unit Price is between 5 and 95
            dimension: conformity
            type: sql
            query: *shop_unit_price__range_18559a
            mustBe: 0
            severity: warning
          # Usually 0% to 1.8% of the values are whole.
          - id: unit_price__rounded_e6bd41  #: shop.unit_price__rounded_e6bd41 k7i2kyu3-45cmz1 warn=~22 fail=~55 Percent(Matching(Sql('{0} = ROUND({0})', Column('Unit Price'))), of=Column('Unit Price'))
            description: Unit Price has not been rounded to whole numbers
            dimension: conformity
            type: sql
            query: &shop_unit_price__rounded_e6bd41 |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT 100.0 * COUNT(CASE WHEN "Unit Price" = ROUND("Unit Price") THEN 1 END)
                / NULLIF(COUNT("Unit Price"), 0)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBeLessOrEqualTo: 55
            severity: error
          - id: unit_price__rounded_e6bd41_warning  #: shop.unit_price__rounded_e6bd41
            description: Unit Price has not been rounded to whole numbers
            dimension: conformity
            type: sql
            query: *shop_unit_price__rounded_e6bd41
            mustBeLessOrEqualTo: 22
            severity: warning
          # Usually 0.12 to 0.92 of its own usual steps, for the member that is farthest from its recent level.
          - id: unit_price__member_level_cca343  #: shop.unit_price__member_level_cca343 cglrohs4-y5nxh1 warn=~9 fail=~16 MemberLevel(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=Column('Unit Price'), pad=10.0)
            description: Unit Price is as usual for each store
            dimension: accuracy
            type: sql
            query: &shop_unit_price__member_level_cca343 |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT *
              FROM (WITH
                by_period AS (SELECT "store" AS m, ((SELECT period_start FROM newest) - "day") AS ago,
                  COUNT(*) AS n, AVG(LN(ABS(CAST("Unit Price" AS DOUBLE)) + 10)) AS own
                  FROM "shop"
                  WHERE "day" >= ((SELECT period_start FROM newest) - 28)
                    AND "day" < ((SELECT period_start FROM newest) + 1) AND "store" IS NOT NULL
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
                FROM scores) AS measured
            mustBeLessOrEqualTo: 16
            severity: error
          - id: unit_price__member_level_cca343_warning  #: shop.unit_price__member_level_cca343
            description: Unit Price is as usual for each store
            dimension: accuracy
            type: sql
            query: *shop_unit_price__member_level_cca343
            mustBeLessOrEqualTo: 9
            severity: warning
          # Usually 0.047 to 0.58 of its own usual steps, for the member that is farthest from its recent level.
          - id: unit_price__member_level_b95658  #: shop.unit_price__member_level_b95658 baky7vt2-5bn3n1 warn=~8 fail=~16 MemberLevel(Team, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=Column('Unit Price'), pad=10.0)
            description: Unit Price is as usual for each Team
            dimension: accuracy
            type: sql
            query: &shop_unit_price__member_level_b95658 |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT *
              FROM (WITH
                by_period AS (SELECT "Team" AS m, ((SELECT period_start FROM newest) - "day") AS ago,
                  COUNT(*) AS n, AVG(LN(ABS(CAST("Unit Price" AS DOUBLE)) + 10)) AS own
                  FROM "shop"
                  WHERE "day" >= ((SELECT period_start FROM newest) - 28)
                    AND "day" < ((SELECT period_start FROM newest) + 1) AND "Team" IS NOT NULL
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
                FROM scores) AS measured
            mustBeLessOrEqualTo: 16
            severity: error
          - id: unit_price__member_level_b95658_warning  #: shop.unit_price__member_level_b95658
            description: Unit Price is as usual for each Team
            dimension: accuracy
            type: sql
            query: *shop_unit_price__member_level_b95658
            mustBeLessOrEqualTo: 8
            severity: warning
          # Usually 48.7 to 51.6.
          - id: unit_price__mean_82c23f  #: shop.unit_price__mean_82c23f klo7pn75-cpzm71 warn=44.5~55.5 fail=26~95 Mean(Column('Unit Price'), high_cap=95.0)
            description: Average Unit Price is as usual
            dimension: accuracy
            type: sql
            query: &shop_unit_price__mean_82c23f |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT AVG(CASE WHEN "Unit Price" <= 95 THEN "Unit Price" WHEN "Unit Price" IS NOT NULL THEN 95 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBeBetween: [26, 95]
            severity: error
          - id: unit_price__mean_82c23f_warning  #: shop.unit_price__mean_82c23f
            description: Average Unit Price is as usual
            dimension: accuracy
            type: sql
            query: *shop_unit_price__mean_82c23f
            mustBeBetween: [44.5, 55.5]
            severity: warning
      - name: net
        logicalType: number
        physicalType: double
        required: true
        quality:
          # Never missing in 60 days.
          - id: net__filled  #: shop.net__filled 723kn423-vxkfh1 fail=~0 Missing(net)
            description: net is always filled in
            dimension: completeness
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE WHEN "net" IS NULL THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBe: 0
            severity: error
          # Values ran from 14.2 to 59.9, and the range leaves room for new ones. No exception in 60 days.
          - id: net__range  #: shop.net__range 7o5b5745-fw6xb1 warn=~0 fail=~15 Invalid(net, low=3.0, high=80.0)
            description: net is between 3 and 80
            dimension: conformity
            type: sql
            query: &shop_net__range |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE WHEN NOT "net" >= 3 OR NOT "net" <= 80 THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBeLessOrEqualTo: 15
            severity: error
          - id: net__range_warning  #: shop.net__range
            description: net is between 3 and 80
            dimension: conformity
            type: sql
            query: *shop_net__range
            mustBe: 0
            severity: warning
          # Your rule: “net > 1”. No exception in 60 days.
          - id: net__rule_13eb1f  #: shop.net__rule_13eb1f ixhr32en-qconq1 fail=~0 Matching(Sql('NOT ({0})', Raw('"net" > 1', columns=[net])))
            description: net > 1
            dimension: consistency
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE WHEN NOT ("net" > 1) THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBe: 0
            severity: error
          # Your rule: “net < 900”. No exception in 60 days.
          - id: net__rule_97eaea  #: shop.net__rule_97eaea hx52rkcr-mfht61 fail=~0 Matching(Sql('NOT ({0})', Raw('"net" < 900', columns=[net])))
            description: net < 900
            dimension: consistency
            type: sql
            query: |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT COUNT(CASE WHEN NOT ("net" < 900) THEN 1 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBe: 0
            severity: error
          # Usually 0.21 to 1.2 of its own usual steps, for the member that is farthest from its recent level.
          - id: net__member_level_4893ca  #: shop.net__member_level_4893ca gttpahcd-azfe51 warn=~9 fail=~16 MemberLevel(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=net, pad=6.0)
            description: net is as usual for each store
            dimension: accuracy
            type: sql
            query: &shop_net__member_level_4893ca |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT *
              FROM (WITH
                by_period AS (SELECT "store" AS m, ((SELECT period_start FROM newest) - "day") AS ago,
                  COUNT(*) AS n, AVG(LN(ABS(CAST("net" AS DOUBLE)) + 6)) AS own
                  FROM "shop"
                  WHERE "day" >= ((SELECT period_start FROM newest) - 28)
                    AND "day" < ((SELECT period_start FROM newest) + 1) AND "store" IS NOT NULL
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
                FROM scores) AS measured
            mustBeLessOrEqualTo: 16
            severity: error
          - id: net__member_level_4893ca_warning  #: shop.net__member_level_4893ca
            description: net is as usual for each store
            dimension: accuracy
            type: sql
            query: *shop_net__member_level_4893ca
            mustBeLessOrEqualTo: 9
            severity: warning
          # Usually 0.045 to 0.66 of its own usual steps, for the member that is farthest from its recent level.
          - id: net__member_level_d37afc  #: shop.net__member_level_d37afc juardytv-jgneo1 warn=~8 fail=~16 MemberLevel(Team, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=net, pad=6.0)
            description: net is as usual for each Team
            dimension: accuracy
            type: sql
            query: &shop_net__member_level_d37afc |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT *
              FROM (WITH
                by_period AS (SELECT "Team" AS m, ((SELECT period_start FROM newest) - "day") AS ago,
                  COUNT(*) AS n, AVG(LN(ABS(CAST("net" AS DOUBLE)) + 6)) AS own
                  FROM "shop"
                  WHERE "day" >= ((SELECT period_start FROM newest) - 28)
                    AND "day" < ((SELECT period_start FROM newest) + 1) AND "Team" IS NOT NULL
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
                FROM scores) AS measured
            mustBeLessOrEqualTo: 16
            severity: error
          - id: net__member_level_d37afc_warning  #: shop.net__member_level_d37afc
            description: net is as usual for each Team
            dimension: accuracy
            type: sql
            query: *shop_net__member_level_d37afc
            mustBeLessOrEqualTo: 8
            severity: warning
          # Usually 31.6 to 33.7.
          - id: net__mean  #: shop.net__mean umojxpkk-6ypft1 warn=29~35.6 fail=16~60 Mean(net, high_cap=80.0)
            description: Average net is as usual
            dimension: accuracy
            type: sql
            query: &shop_net__mean |-
              WITH
              newest AS (SELECT MAX("day") AS period_start
                FROM "shop"
                WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
              SELECT AVG(CASE WHEN "net" <= 80 THEN "net" WHEN "net" IS NOT NULL THEN 80 END)
              FROM "shop"
              WHERE "day" = (SELECT period_start FROM newest)
            mustBeBetween: [16, 60]
            severity: error
          - id: net__mean_warning  #: shop.net__mean
            description: Average net is as usual
            dimension: accuracy
            type: sql
            query: *shop_net__mean
            mustBeBetween: [29, 35.6]
            severity: warning
    quality:
      # No exception in 60 days.
      - id: copy  #: shop.copy g5e5pyic-st22g1 fail=~0 SameAsBefore([Column('Unit Price'), net, store, Team, status])
        description: The day is not a copy of the one before
        dimension: coverage
        type: sql
        query: |-
          WITH
          newest AS (SELECT MAX("day") AS period_start
            FROM "shop"
            WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
          SELECT CASE
            WHEN SUM(CAST(HASH("Unit Price", "net", "store", "Team",
            "status") % 1000000007 AS BIGINT)) = (SELECT SUM(CAST(HASH("Unit Price", "net", "store", "Team",
            "status") % 1000000007 AS BIGINT))
            FROM "shop"
            WHERE "day" = ((SELECT period_start FROM newest) - 1)) THEN 1 ELSE 0 END
          FROM "shop"
          WHERE "day" = (SELECT period_start FROM newest)
        mustBe: 0
        severity: error
      # No exception in 60 days.
      - id: stuck  #: shop.stuck 6bjxeexm-st22g1 fail=~0 Stuck([order_id, store, Team, status, Column('Unit Price'), net])
        description: No column is stuck on one value
        dimension: accuracy
        type: sql
        query: |-
          WITH
          newest AS (SELECT MAX("day") AS period_start
            FROM "shop"
            WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
          SELECT CASE WHEN MIN("order_id") = MAX("order_id") THEN 1 ELSE 0 END
            + CASE WHEN MIN("store") = MAX("store") THEN 1 ELSE 0 END
            + CASE WHEN MIN("Team") = MAX("Team") THEN 1 ELSE 0 END
            + CASE WHEN MIN("status") = MAX("status") THEN 1 ELSE 0 END
            + CASE WHEN MIN("Unit Price") = MAX("Unit Price") THEN 1 ELSE 0 END
            + CASE WHEN MIN("net") = MAX("net") THEN 1 ELSE 0 END
          FROM "shop"
          WHERE "day" = (SELECT period_start FROM newest)
        mustBe: 0
        severity: error
      # Rows without one are in no period, so the whole table is searched. None so far.
      - id: dated  #: shop.dated 4zp6dewd-eonum1 fail=~0 Undated(Sql('{0} IS NULL OR {0} < {1} OR {0} >= {2}', as_stored(day), Date('1970-01-02'), Date('2100-01-01')))
        description: Every row has a date
        dimension: coverage
        type: sql
        query: |-
          SELECT COUNT(*)
          FROM "shop"
          WHERE "day" IS NULL OR "day" < DATE '1970-01-02' OR "day" >= DATE '2100-01-01'
        mustBe: 0
        severity: error
      # The longest run of days with under 34 rows: 0 so far. Rows must stay for 15 days.
      - id: kept  #: shop.kept mbnoocgn-bfqlv1 warn=~2 fail=~6 LostPeriods(Calendar(Day(), BusinessDate([day])), 119, 15, Date('2025-05-01'), fewest=34)
        description: Earlier days still have their rows
        dimension: coverage
        type: sql
        query: &shop_kept |-
          WITH
          newest AS (SELECT MAX("day") AS period_start
            FROM "shop"
            WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
          SELECT *
          FROM (WITH
            loaded AS (SELECT ((SELECT period_start FROM newest) - "day") AS ago
              FROM "shop"
              WHERE "day" >= ((SELECT period_start FROM newest) - 119)
                AND "day" < (SELECT period_start FROM newest)
              GROUP BY 1
              HAVING COUNT(*) >= 34),
            oldest AS (SELECT GREATEST(COALESCE(MAX(ago), 0),
              LEAST(15, ((SELECT period_start FROM newest) - DATE '2025-05-01')) + 1) AS ago
              FROM loaded),
            with_ends AS (SELECT ago
              FROM loaded
              UNION ALL SELECT 0
              UNION ALL SELECT ago
              FROM oldest),
            runs AS (SELECT ago - LAG(ago) OVER (ORDER BY ago NULLS FIRST) - 1 AS lost
              FROM with_ends)
            SELECT GREATEST(MAX(lost), 0)
            FROM runs) AS measured
        mustBeLessOrEqualTo: 6
        severity: error
      - id: kept_warning  #: shop.kept
        description: Earlier days still have their rows
        dimension: coverage
        type: sql
        query: *shop_kept
        mustBeLessOrEqualTo: 2
        severity: warning
      # Usually 57 to 62 a day.
      - id: rows  #: shop.rows qrsor2qn-i2zgq1 warn=51~68 fail=32~110 Rows()
        description: Number of rows is as usual
        dimension: coverage
        type: sql
        query: &shop_rows |-
          WITH
          newest AS (SELECT MAX("day") AS period_start
            FROM "shop"
            WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
          SELECT COUNT(*)
          FROM "shop"
          WHERE "day" = (SELECT period_start FROM newest)
        mustBeBetween: [21, 110]
        severity: error
      - id: rows_warning  #: shop.rows
        description: Number of rows is as usual
        dimension: coverage
        type: sql
        query: *shop_rows
        mustBeBetween: [51, 68]
        severity: warning
      # Usually 97.5 to 103 rows for each 100 in the 7 days before.
      - id: trend  #: shop.trend i6js5ayq-obwti1 warn=45~ fail=30~ Trend(7)
        description: The last 7 days have not fallen far below the 7 before
        dimension: coverage
        type: sql
        query: &shop_trend |-
          WITH
          newest AS (SELECT MAX("day") AS period_start
            FROM "shop"
            WHERE "day" <= (CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) - 1))
          SELECT *
          FROM (SELECT COALESCE(100.0
            * COUNT(CASE WHEN "day" >= ((SELECT period_start FROM newest) - 6) THEN 1 END)
            / NULLIF(COUNT(CASE WHEN "day" < ((SELECT period_start FROM newest) - 6) THEN 1 END), 0), 100)
            FROM "shop"
            WHERE "day" >= ((SELECT period_start FROM newest) - 13)
              AND "day" < ((SELECT period_start FROM newest) + 1)) AS measured
        mustBeGreaterOrEqualTo: 30
        severity: error
      - id: trend_warning  #: shop.trend
        description: The last 7 days have not fallen far below the 7 before
        dimension: coverage
        type: sql
        query: *shop_trend
        mustBeGreaterOrEqualTo: 45
        severity: warning
#:shop: note shop, by day of day. Fitted on 2025-05-01 to 2025-06-29.
#:shop: note Not expressed: The day has rows. A contract checks the newest period that has rows. --freshness adds checks on the clock.
#:shop: format 2
#:shop: table "shop"
#:shop: file "shop.parquet"
#:shop: engine "duckdb"
#:shop: period {"date_column": "day", "grain": "day", "kind": "events"}
#:shop: options {"personal_columns": ["Team"], "rules": [{"rule": "net > 1"}, {"rule": "net < 900"}]}
#:shop: personal ["Team"]
#:shop: fit "s4wvyoxi"
#:shop: wrote * copy dated kept rows stuck trend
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
