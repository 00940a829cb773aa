# shop, by day of day. Fitted on 2025-05-01 to 2025-06-29.
# Checks the day that starts on CHECK_DATE; without it, 1 day before now in UTC.
# Refitted on earlier days alone, the checks alarmed on 0 of 30 ordinary later ones.
dataset: duckdb/main/shop
variables:
  CHECK_DATE:
    default: ''
  SODAGEN_PERIOD:
    default: |-
      COALESCE(CAST(NULLIF('${var.CHECK_DATE}', '') AS DATE), (CAST(SUBSTRING('${soda.NOW}', 1, 10) AS DATE) - 1))
filter: |-
  ("day" = ${var.SODAGEN_PERIOD})

checks:
  - schema:
      name: Columns and their types are as expected
      allow_extra_columns: true
      allow_other_column_order: true
  # Had rows in each of 60 days.
  - row_count:
      name: The day has rows
      qualifier: loaded  #: ctuoffg2-4z6fb1
      threshold: {must_be_greater_than_or_equal: 1}
  # No exception in 60 days.
  - metric:
      name: The day is not a copy of the one before
      qualifier: copy  #: wprk6vdh-st22g1 d7t4=SameAsBefore([Column('Unit Price'), net, store, Team, status])
      expression: |-
        CASE
          WHEN SUM(CAST(HASH("Unit Price", "net", "store", "Team",
          "status") % 1000000007 AS BIGINT)) = (SELECT SUM(CAST(HASH("Unit Price", "net", "store", "Team",
          "status") % 1000000007 AS BIGINT))
          FROM "shop"
          WHERE "day" = (${var.SODAGEN_PERIOD} - 1)) THEN 1 ELSE 0 END
      threshold: {must_be: 0}
  # No exception in 60 days.
  - metric:
      name: No column is stuck on one value
      qualifier: stuck  #: i2224gf4-st22g1 z6lf=Stuck([order_id, store, Team, status, Column('Unit Price'), net])
      expression: |-
        CASE WHEN MIN("order_id") = MAX("order_id") THEN 1 ELSE 0 END
          + CASE WHEN MIN("store") = MAX("store") THEN 1 ELSE 0 END
          + CASE WHEN MIN("Team") = MAX("Team") THEN 1 ELSE 0 END
          + CASE WHEN MIN("status") = MAX("status") THEN 1 ELSE 0 END
          + CASE WHEN MIN("Unit Price") = MAX("Unit Price") THEN 1 ELSE 0 END
          + CASE WHEN MIN("net") = MAX("net") THEN 1 ELSE 0 END
      threshold: {must_be: 0}
  # Rows without one are in no period, so the whole table is searched. None so far.
  - metric:
      name: Every row has a date
      qualifier: dated  #: dopyucmw-eonum1 w5fq=Undated(Sql('{0} IS NULL OR {0} < {1} OR {0} >= {2}', as_stored(day), Date('1970-01-02'), Date('2100-01-01')))
      query: |-
        SELECT COUNT(*) FROM "shop" WHERE "day" IS NULL OR "day" < DATE '1970-01-02' OR "day" >= DATE '2100-01-01'
      threshold: {must_be: 0}
  # The longest run of days with under 34 rows: 0 so far. Rows must stay for 15 days.
  - metric:
      name: Earlier days still have their rows
      qualifier: kept  #: 3yqzwp6f-bfqlv1 jcwg=LostPeriods(Calendar(Day(), BusinessDate([day])), 119, 15, Date('2025-05-01'), fewest=34)
      query: |-
        WITH
        loaded AS (SELECT (${var.SODAGEN_PERIOD} - "day") AS ago
          FROM "shop"
          WHERE "day" >= (${var.SODAGEN_PERIOD} - 119) AND "day" < ${var.SODAGEN_PERIOD}
          GROUP BY 1
          HAVING COUNT(*) >= 34),
        oldest AS (SELECT GREATEST(COALESCE(MAX(ago), 0),
          LEAST(15, (${var.SODAGEN_PERIOD} - DATE '2025-05-01')) + 1) AS ago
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
      threshold:
        must_be_less_than_or_equal: 6
        additional: {level: warn, must_be_less_than_or_equal: 2}
  # Usually 57 to 62 a day.
  - row_count:
      name: Number of rows is as usual
      qualifier: rows  #: scvmni35-i2zgq1
      threshold:
        must_be_between: {greater_than_or_equal: 21, less_than_or_equal: 110}
        additional: {level: warn, must_be_between: {greater_than_or_equal: 51, less_than_or_equal: 68}}
  # Usually 97.5 to 103 rows for each 100 in the 7 days before.
  - metric:
      name: The last 7 days have not fallen far below the 7 before
      qualifier: trend  #: oyxyposg-obwti1 stgp=Trend(7)
      query: |-
        SELECT COALESCE(100.0 * COUNT(CASE WHEN "day" >= (${var.SODAGEN_PERIOD} - 6) THEN 1 END)
          / NULLIF(COUNT(CASE WHEN "day" < (${var.SODAGEN_PERIOD} - 6) THEN 1 END), 0), 100)
        FROM "shop"
        WHERE "day" >= (${var.SODAGEN_PERIOD} - 13) AND "day" < (${var.SODAGEN_PERIOD} + 1)
      threshold:
        must_be_greater_than_or_equal: 30
        additional: {level: warn, must_be_greater_than_or_equal: 45}

columns:
  - name: day
    data_type: date
  - name: order_id
    data_type: bigint
    checks:
      # No exception in 60 days.
      - metric:
          name: order_id runs without holes
          qualifier: order_id__holes  #: uhjfw5ja-st22g1 t3d6=Holes(order_id)
          expression: COALESCE(ABS(MAX("order_id") - MIN("order_id") + 1 - COUNT(DISTINCT "order_id")), 0)
          threshold:
            level: warn
            must_be: 0
      # No exception in 60 days.
      - duplicate:
          name: Ours, no order twice
          qualifier: order_id__unique  #: chprabal-st22g1
          threshold: {must_be: 0}
      # No exception in 60 days.
      - metric:
          name: No order_id was already used in the last 7 days
          qualifier: order_id__new_keys  #: ngqmmirm-st22g1 d3zf=Seen(Recurring(order_id, 7))
          query: |-
            SELECT COALESCE(SUM(CASE WHEN ever > n THEN n END), 0)
            FROM (SELECT COUNT(CASE WHEN "day" = ${var.SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
              FROM "shop"
              WHERE "day" >= (${var.SODAGEN_PERIOD} - 7) AND "day" < (${var.SODAGEN_PERIOD} + 1)
                AND "order_id" IS NOT NULL
              GROUP BY "order_id") AS by_value
          threshold:
            must_be_less_than_or_equal: 15
            additional: {level: warn, must_be: 0}
      # Never missing in 60 days.
      - missing:
          name: order_id is always filled in
          qualifier: order_id__filled  #: disjqeh2-vxkfh1
          threshold: {must_be: 0}
  - name: store
    data_type: varchar
    checks:
      # Agreed with finance.
      # Never missing in 60 days.
      - missing:
          name: store is always filled in
          qualifier: store__filled  #: fixffxsv-vxkfh1
          threshold: {must_be: 0}
      # No exception in 60 days.
      - invalid:
          name: store is one of the known values
          qualifier: store__values  #: pidvrfvg-st22g1
          valid_values: ['Kyiv', 'Oslo', 'Rome']
          threshold:
            must_be_less_than_or_equal: 15
            additional: {level: warn, must_be: 0}
      # Regular ones have had rows in nearly all recent periods. No exception in 46 days.
      - metric:
          name: Every regular store has rows
          qualifier: store__segments  #: 3reocps7-xcetj1 7557=LostMembers(store, 28, expected=7)
          query: |-
            WITH
            by_period AS (SELECT "store" AS m, (${var.SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n
              FROM "shop"
              WHERE "day" >= (${var.SODAGEN_PERIOD} - 28) AND "day" < (${var.SODAGEN_PERIOD} + 1)
                AND "store" IS NOT NULL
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
          threshold:
            level: warn
            must_be: 0
      # Usually 0.36 to 1.9 of its own usual steps, for the member that is farthest from its recent level.
      - metric:
          name: Number of rows for each store is as usual
          qualifier: store__member_rows  #: 5unuynza-trt3u1 uqzd=MemberRows(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, fewest=8)
          query: |-
            WITH
            by_period AS (SELECT "store" AS m, (${var.SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
              LN(CAST(COUNT(*) + 5 AS DOUBLE)) AS own
              FROM "shop"
              WHERE "day" >= (${var.SODAGEN_PERIOD} - 28) AND "day" < (${var.SODAGEN_PERIOD} + 1)
                AND "store" IS NOT NULL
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
          threshold:
            must_be_less_than_or_equal: 18
            additional: {level: warn, must_be_less_than_or_equal: 9}
  - name: Team
    data_type: varchar
    checks:
      # Never missing in 60 days.
      - missing:
          name: Team is always filled in
          qualifier: team__filled_5e6794  #: wubcg3ou-vxkfh1
          missing_values: ['', ' ', 'null', 'NULL', 'N/A', 'n/a', 'None', 'nan', 'NaN']
          threshold: {must_be: 0}
      # Regular ones have had rows in nearly all recent periods. No exception in 46 days.
      - metric:
          name: Every regular Team has rows
          qualifier: team__segments_e991a2  #: 2qz5onlk-xcetj1 svhy=LostMembers(Team, 28, expected=15)
          query: |-
            WITH
            by_period AS (SELECT "Team" AS m, (${var.SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n
              FROM "shop"
              WHERE "day" >= (${var.SODAGEN_PERIOD} - 28) AND "day" < (${var.SODAGEN_PERIOD} + 1)
                AND "Team" IS NOT NULL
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
          threshold:
            level: warn
            must_be: 0
      # Usually 0% of rows have a value that is not in the 28 days before.
      - metric:
          name: Share of new values of Team is as usual
          qualifier: team__new_values_8c60cb  #: ljq27nn5-fxbye1 kpe7=SeenShare(Recurring(Team, 28), unseen=True)
          query: |-
            SELECT COALESCE(100.0 * SUM(CASE WHEN ever = n THEN n END) / NULLIF(SUM(n), 0), 0)
            FROM (SELECT COUNT(CASE WHEN "day" = ${var.SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
              FROM "shop"
              WHERE "day" >= (${var.SODAGEN_PERIOD} - 28) AND "day" < (${var.SODAGEN_PERIOD} + 1)
                AND "Team" IS NOT NULL
              GROUP BY "Team") AS by_value
          threshold:
            must_be_less_than_or_equal: 24
            additional: {level: warn, must_be_less_than_or_equal: 7}
      # Usually 0.069 to 1.5 of its own usual steps, for the member that is farthest from its recent level.
      - metric:
          name: Number of rows for each Team is as usual
          qualifier: team__member_rows_c51669  #: bkn7et6t-3n27i1 qh53=MemberRows(Team, 28, [7, 14, 21, 28], together=True, fewest=8)
          query: |-
            WITH
            by_period AS (SELECT "Team" AS m, (${var.SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
              LN(CAST(COUNT(*) + 5 AS DOUBLE)) AS own
              FROM "shop"
              WHERE "day" >= (${var.SODAGEN_PERIOD} - 28) AND "day" < (${var.SODAGEN_PERIOD} + 1)
                AND "Team" IS NOT NULL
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
          threshold:
            must_be_less_than_or_equal: 16
            additional: {level: warn, must_be_less_than_or_equal: 9}
  - name: status
    data_type: varchar
    checks:
      # Never missing in 60 days.
      - missing:
          name: status is always filled in
          qualifier: status__filled  #: gqjrr7fw-vxkfh1
          threshold: {must_be: 0}
      # No exception in 60 days.
      # Accepted for 2025-06-26: 'held' is valid.
      - invalid:
          name: status is one of the known values
          qualifier: status__values  #: w5fig5zw-rkyia2 accepted=2025-06-26
          valid_values: ['new', 'paid', 'held']
          threshold:
            must_be_less_than_or_equal: 15
            additional: {level: warn, must_be: 0}
      # Usually 37.3% to 60.4% a day.
      - metric:
          name: Share of rows where status is “paid” is as usual
          qualifier: status__share  #: yc5ymkwu-etigx1 czkx=Percent(HasValue(status, ['paid']), of=status)
          expression: |-
            100.0 * COUNT(CASE WHEN "status" = 'paid' THEN 1 END) / NULLIF(COUNT("status"), 0)
          threshold:
            must_be_between: {greater_than_or_equal: 3, less_than_or_equal: 94}
            additional: {level: warn, must_be_between: {greater_than_or_equal: 22, less_than_or_equal: 76}}
  - name: Unit Price
    data_type: double
    checks:
      # Never missing in 60 days.
      - missing:
          name: Unit Price is always filled in
          qualifier: unit_price__filled_9ff87e  #: hr2vobhu-vxkfh1
          threshold: {must_be: 0}
      # Values ran from 25.1 to 78.4, and the range leaves room for new ones. No exception in 60 days.
      - invalid:
          name: Unit Price is between 5 and 95
          qualifier: unit_price__range_18559a  #: fhr7wpx4-ho4rm1
          valid_min: 5
          valid_max: 95
          threshold:
            must_be_less_than_or_equal: 15
            additional: {level: warn, must_be: 0}
      # Usually 0% to 1.8% of the values are whole.
      - metric:
          name: Unit Price has not been rounded to whole numbers
          qualifier: unit_price__rounded_e6bd41  #: dbe5of4d-45cmz1 fo6n=Percent(Matching(Sql('{0} = ROUND({0})', Column('Unit Price'))), of=Column('Unit Price'))
          expression: |-
            100.0 * COUNT(CASE WHEN "Unit Price" = ROUND("Unit Price") THEN 1 END) / NULLIF(COUNT("Unit Price"), 0)
          threshold:
            must_be_less_than_or_equal: 55
            additional: {level: warn, must_be_less_than_or_equal: 22}
      # Usually 0.12 to 0.92 of its own usual steps, for the member that is farthest from its recent level.
      - metric:
          name: Unit Price is as usual for each store
          qualifier: unit_price__member_level_cca343  #: 5fqvt4kd-y5nxh1 64p6=MemberLevel(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=Column('Unit Price'), pad=10.0)
          query: |-
            WITH
            by_period AS (SELECT "store" AS m, (${var.SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
              AVG(LN(ABS(CAST("Unit Price" AS DOUBLE)) + 10)) AS own
              FROM "shop"
              WHERE "day" >= (${var.SODAGEN_PERIOD} - 28) AND "day" < (${var.SODAGEN_PERIOD} + 1)
                AND "store" IS NOT NULL AND ABS(CAST("Unit Price" AS DOUBLE)) < 1e30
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
          threshold:
            must_be_less_than_or_equal: 16
            additional: {level: warn, must_be_less_than_or_equal: 9}
      # Usually 0.047 to 0.58 of its own usual steps, for the member that is farthest from its recent level.
      - metric:
          name: Unit Price is as usual for each Team
          qualifier: unit_price__member_level_b95658  #: 6zawbkna-5bn3n1 ujz4=MemberLevel(Team, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=Column('Unit Price'), pad=10.0)
          query: |-
            WITH
            by_period AS (SELECT "Team" AS m, (${var.SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
              AVG(LN(ABS(CAST("Unit Price" AS DOUBLE)) + 10)) AS own
              FROM "shop"
              WHERE "day" >= (${var.SODAGEN_PERIOD} - 28) AND "day" < (${var.SODAGEN_PERIOD} + 1)
                AND "Team" IS NOT NULL AND ABS(CAST("Unit Price" AS DOUBLE)) < 1e30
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
          threshold:
            must_be_less_than_or_equal: 16
            additional: {level: warn, must_be_less_than_or_equal: 8}
      # Usually 48.7 to 51.6.
      - metric:
          name: Average Unit Price is as usual
          qualifier: unit_price__mean_82c23f  #: 3apeoxxg-cpzm71 vyzz=Mean(Column('Unit Price'), high_cap=95.0)
          expression: AVG(CASE WHEN "Unit Price" <= 95 THEN "Unit Price" WHEN "Unit Price" IS NOT NULL THEN 95 END)
          threshold:
            must_be_between: {greater_than_or_equal: 26, less_than_or_equal: 95}
            additional: {level: warn, must_be_between: {greater_than_or_equal: 44.5, less_than_or_equal: 55.5}}
  - name: net
    data_type: double
    checks:
      # Never missing in 60 days.
      - missing:
          name: net is always filled in
          qualifier: net__filled  #: lkwx7rqs-vxkfh1
          threshold: {must_be: 0}
      # Values ran from 14.2 to 59.9, and the range leaves room for new ones. No exception in 60 days.
      - invalid:
          name: net is between 3 and 80
          qualifier: net__range  #: 35wofuv4-fw6xb1
          valid_min: 3
          valid_max: 80
          threshold:
            must_be_less_than_or_equal: 15
            additional: {level: warn, must_be: 0}
      # Your rule: “net > 1”. No exception in 60 days.
      - metric:
          name: net > 1
          qualifier: net__rule_13eb1f  #: ris5ygqz-qconq1 emjy=Matching(Sql('NOT ({0})', Raw('"net" > 1', columns=[net])))
          expression: COUNT(CASE WHEN NOT ("net" > 1) THEN 1 END)
          threshold: {must_be: 0}
      # Your rule: “net < 900”. No exception in 60 days.
      - metric:
          name: net < 900
          qualifier: net__rule_97eaea  #: bh5gcdxe-mfht61 rxrp=Matching(Sql('NOT ({0})', Raw('"net" < 900', columns=[net])))
          expression: COUNT(CASE WHEN NOT ("net" < 900) THEN 1 END)
          threshold: {must_be: 0}
      # Usually 0.21 to 1.2 of its own usual steps, for the member that is farthest from its recent level.
      - metric:
          name: net is as usual for each store
          qualifier: net__member_level_4893ca  #: lwhbzwdo-azfe51 kyvd=MemberLevel(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=net, pad=6.0)
          query: |-
            WITH
            by_period AS (SELECT "store" AS m, (${var.SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
              AVG(LN(ABS(CAST("net" AS DOUBLE)) + 6)) AS own
              FROM "shop"
              WHERE "day" >= (${var.SODAGEN_PERIOD} - 28) AND "day" < (${var.SODAGEN_PERIOD} + 1)
                AND "store" IS NOT NULL AND ABS(CAST("net" AS DOUBLE)) < 1e30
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
          threshold:
            must_be_less_than_or_equal: 16
            additional: {level: warn, must_be_less_than_or_equal: 9}
      # Usually 0.045 to 0.66 of its own usual steps, for the member that is farthest from its recent level.
      - metric:
          name: net is as usual for each Team
          qualifier: net__member_level_d37afc  #: nj7u54qy-jgneo1 oclh=MemberLevel(Team, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=net, pad=6.0)
          query: |-
            WITH
            by_period AS (SELECT "Team" AS m, (${var.SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
              AVG(LN(ABS(CAST("net" AS DOUBLE)) + 6)) AS own
              FROM "shop"
              WHERE "day" >= (${var.SODAGEN_PERIOD} - 28) AND "day" < (${var.SODAGEN_PERIOD} + 1)
                AND "Team" IS NOT NULL AND ABS(CAST("net" AS DOUBLE)) < 1e30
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
          threshold:
            must_be_less_than_or_equal: 16
            additional: {level: warn, must_be_less_than_or_equal: 8}
      # Usually 31.6 to 33.7.
      - metric:
          name: Average net is as usual
          qualifier: net__mean  #: v2u5bxmb-6ypft1 jj3g=Mean(net, high_cap=80.0)
          expression: AVG(CASE WHEN "net" <= 80 THEN "net" WHEN "net" IS NOT NULL THEN 80 END)
          threshold:
            must_be_between: {greater_than_or_equal: 16, less_than_or_equal: 60}
            additional: {level: warn, must_be_between: {greater_than_or_equal: 29, less_than_or_equal: 35.6}}

#: sodagen The `#:` comments let sodagen tell your edits from its own. Soda ignores them.
#: format 2
#: table "shop"
#: file "shop.parquet"
#: engine "duckdb"
#: period {"date_column": "day", "grain": "day", "kind": "events"}
#: options {"personal_columns": ["Team"], "rules": [{"rule": "net > 1"}, {"rule": "net < 900"}]}
#: personal ["Team"]
#: fit "s4wvyoxi"
#: wrote * copy dated kept loaded rows stuck trend
#: wrote ct3cjdlr__* type=u6p5zgvq
#: wrote day__* type=ckjm2a5p
#: wrote file/* check_date=ljregbsw dataset=cpdx2yvj filter=aeoiu6ik header=p4hph3 schema=s7psutqu sodagen_period=44cpbq6y
#: wrote lgcqhhyq__* type=4m7lpfqp
#: wrote net__* at_most_0581fc filled mean member_level_4893ca member_level_d37afc range rule_13eb1f rule_97eaea
#: wrote net__* type=lynlo2ij
#: wrote order_id__* filled holes new_keys type=mka4hygz unique
#: wrote status__* filled share type=pskqgg5m values
#: wrote store__* filled member_rows segments type=n5n2goen values
#: wrote team__* filled_5e6794 member_rows_c51669 new_values_8c60cb segments_e991a2
#: wrote unit_price__* filled_9ff87e mean_82c23f member_level_b95658 member_level_cca343 range_18559a rounded_e6bd41
