# shop, by day of day. Fitted on 2025-05-01 to 2025-06-29.
# Checks the day that starts on CHECK_DATE; without it, 1 day before now in UTC.
# Refitted on earlier days alone, the checks alarmed on 0 of 30 ordinary later ones.
variables:
  SODAGEN_PERIOD: |-
    COALESCE(CAST(NULLIF('${CHECK_DATE}', '') AS DATE), (CAST(SUBSTRING('${NOW}', 1, 10) AS DATE) - 1))

filter shop [period]:
  where: |-
    ("day" = ${SODAGEN_PERIOD})

checks for shop [period]:
  - schema:
      name: Columns and their types are as expected
      fail:
        when required column missing: [day, order_id, store, Team, status, Unit Price, net]
        when wrong column type: {day: date, order_id: bigint, store: varchar, Team: varchar, status: varchar,
            Unit Price: double, net: double}
  # Had rows in each of 60 days.
  - row_count > 0:
      name: The day has rows
      identity: shop.loaded  #: 35t2vzql-4z6fb1
  # No exception in 60 days.
  - copy = 0:  #: zvqceky7-st22g1 pczz=SameAsBefore([Column('Unit Price'), net, store, Team, status])
      name: The day is not a copy of the one before
      copy expression: |-
        CASE
          WHEN SUM(CAST(HASH("Unit Price", "net", "store", "Team",
          "status") % 1000000007 AS BIGINT)) = (SELECT SUM(CAST(HASH("Unit Price", "net", "store", "Team",
          "status") % 1000000007 AS BIGINT))
          FROM "shop"
          WHERE "day" = (${SODAGEN_PERIOD} - 1)) THEN 1 ELSE 0 END
  # No exception in 60 days.
  - stuck = 0:  #: 46eyokmb-st22g1 z6lf=Stuck([order_id, store, Team, status, Column('Unit Price'), net])
      name: No column is stuck on one value
      stuck expression: |-
        CASE WHEN MIN("order_id") = MAX("order_id") THEN 1 ELSE 0 END
          + CASE WHEN MIN("store") = MAX("store") THEN 1 ELSE 0 END
          + CASE WHEN MIN("Team") = MAX("Team") THEN 1 ELSE 0 END
          + CASE WHEN MIN("status") = MAX("status") THEN 1 ELSE 0 END
          + CASE WHEN MIN("Unit Price") = MAX("Unit Price") THEN 1 ELSE 0 END
          + CASE WHEN MIN("net") = MAX("net") THEN 1 ELSE 0 END
  # Rows without one are in no period, so the whole table is searched. None so far.
  - dated = 0:  #: cbqcvxhz-eonum1 w5fq=Undated(Sql('{0} IS NULL OR {0} < {1} OR {0} >= {2}', as_stored(day), Date('1970-01-02'), Date('2100-01-01')))
      name: Every row has a date
      dated query: |-
        SELECT COUNT(*) FROM "shop" WHERE "day" IS NULL OR "day" < DATE '1970-01-02' OR "day" >= DATE '2100-01-01'
  # The longest run of days with under 34 rows: 0 so far. Rows must stay for 15 days.
  - kept:  #: ehe5bxiq-bfqlv1 vnts=LostPeriods(Calendar(Day(), BusinessDate([day])), 119, 15, Date('2025-05-01'), fewest=34)
      name: Earlier days still have their rows
      kept query: |-
        WITH
        loaded AS (SELECT (${SODAGEN_PERIOD} - "day") AS ago
          FROM "shop"
          WHERE "day" >= (${SODAGEN_PERIOD} - 119) AND "day" < ${SODAGEN_PERIOD}
          GROUP BY 1
          HAVING COUNT(*) >= 34),
        oldest AS (SELECT GREATEST(COALESCE(MAX(ago), 0),
          LEAST(15, (${SODAGEN_PERIOD} - DATE '2025-05-01')) + 1) AS ago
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
      warn: when > 2
      fail: when > 6

  # No exception in 60 days.
  - order_id__holes:  #: tf3spapl-st22g1 t3d6=Holes(order_id)
      name: order_id runs without holes
      order_id__holes expression: |-
        COALESCE(ABS(MAX("order_id") - MIN("order_id") + 1 - COUNT(DISTINCT "order_id")), 0)
      warn: when > 0
  # No exception in 60 days.
  - duplicate_count("order_id") = 0:
      name: Ours, no order twice
      identity: shop.order_id__unique  #: x3ynhm3q-st22g1
      samples limit: 0
  # No exception in 60 days.
  - order_id__new_keys:  #: rwseayoa-st22g1 hdjz=Seen(Recurring(order_id, 7))
      name: No order_id was already used in the last 7 days
      order_id__new_keys query: |-
        SELECT COALESCE(SUM(CASE WHEN ever > n THEN n END), 0)
        FROM (SELECT COUNT(CASE WHEN "day" = ${SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
          FROM "shop"
          WHERE "day" >= (${SODAGEN_PERIOD} - 7) AND "day" < (${SODAGEN_PERIOD} + 1) AND "order_id" IS NOT NULL
          GROUP BY "order_id") AS by_value
      warn: when > 0
      fail: when > 15
  # Never missing in 60 days.
  - missing_count("order_id") = 0:
      name: order_id is always filled in
      identity: shop.order_id__filled  #: mpbq63o4-vxkfh1
      samples limit: 0

  # Agreed with finance.
  # Never missing in 60 days.
  - missing_count("store") = 0:
      name: store is always filled in
      identity: shop.store__filled  #: nasn35sz-vxkfh1
      samples limit: 0
  # No exception in 60 days.
  - invalid_count("store"):
      name: store is one of the known values
      identity: shop.store__values  #: aigurtfy-st22g1
      valid values: ['Kyiv', 'Oslo', 'Rome']
      samples limit: 0
      warn: when > 0
      fail: when > 15
  # Regular ones have had rows in nearly all recent periods. No exception in 46 days.
  - store__segments:  #: oiitsqlg-xcetj1 ce7x=LostMembers(store, 28, expected=7)
      name: Every regular store has rows
      store__segments query: |-
        WITH
        by_period AS (SELECT "store" AS m, (${SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n
          FROM "shop"
          WHERE "day" >= (${SODAGEN_PERIOD} - 28) AND "day" < (${SODAGEN_PERIOD} + 1) AND "store" IS NOT NULL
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
      warn: when > 0

  # Never missing in 60 days.
  - missing_count("Team") = 0:
      name: Team is always filled in
      identity: shop.team__filled_5e6794  #: 5xzq6tc6-vxkfh1
      missing values: ['', ' ', 'null', 'NULL', 'N/A', 'n/a', 'None', 'nan', 'NaN']
      samples limit: 0
  # Regular ones have had rows in nearly all recent periods. No exception in 46 days.
  - team__segments_e991a2:  #: omm4d6y2-xcetj1 vpag=LostMembers(Team, 28, expected=15)
      name: Every regular Team has rows
      team__segments_e991a2 query: |-
        WITH
        by_period AS (SELECT "Team" AS m, (${SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n
          FROM "shop"
          WHERE "day" >= (${SODAGEN_PERIOD} - 28) AND "day" < (${SODAGEN_PERIOD} + 1) AND "Team" IS NOT NULL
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
      warn: when > 0

  # Never missing in 60 days.
  - missing_count("status") = 0:
      name: status is always filled in
      identity: shop.status__filled  #: 53eo22v5-vxkfh1
      samples limit: 0
  # No exception in 60 days.
  # Accepted for 2025-06-26: 'held' is valid.
  - invalid_count("status"):
      name: status is one of the known values
      identity: shop.status__values  #: onzifvhb-rkyia2 accepted=2025-06-26
      valid values: ['new', 'paid', 'held']
      samples limit: 0
      warn: when > 0
      fail: when > 15

  # Never missing in 60 days.
  - missing_count("Unit Price") = 0:
      name: Unit Price is always filled in
      identity: shop.unit_price__filled_9ff87e  #: bqjyczgu-vxkfh1
      samples limit: 0
  # Values ran from 25.1 to 78.4, and the range leaves room for new ones. No exception in 60 days.
  - invalid_count("Unit Price"):
      name: Unit Price is between 5 and 95
      identity: shop.unit_price__range_18559a  #: gaqu4pfw-ho4rm1
      valid min: 5
      valid max: 95
      samples limit: 0
      warn: when > 0
      fail: when > 15

  # Never missing in 60 days.
  - missing_count("net") = 0:
      name: net is always filled in
      identity: shop.net__filled  #: dyhljqgg-vxkfh1
      samples limit: 0
  # Values ran from 14.2 to 59.9, and the range leaves room for new ones. No exception in 60 days.
  - invalid_count("net"):
      name: net is between 3 and 80
      identity: shop.net__range  #: 2qoobvdu-fw6xb1
      valid min: 3
      valid max: 80
      samples limit: 0
      warn: when > 0
      fail: when > 15
  # Your rule: “net > 1”. No exception in 60 days.
  - net__rule_13eb1f = 0:  #: 2bn5hmxv-qconq1 emjy=Matching(Sql('NOT ({0})', Raw('"net" > 1', columns=[net])))
      name: net > 1
      net__rule_13eb1f expression: COUNT(CASE WHEN NOT ("net" > 1) THEN 1 END)
  # Your rule: “net < 900”. No exception in 60 days.
  - net__rule_97eaea = 0:  #: lpm7cu3p-mfht61 rxrp=Matching(Sql('NOT ({0})', Raw('"net" < 900', columns=[net])))
      name: net < 900
      net__rule_97eaea expression: COUNT(CASE WHEN NOT ("net" < 900) THEN 1 END)

  # Usually 57 to 62 a day.
  - row_count:
      name: Number of rows is as usual
      identity: shop.rows  #: wk5pa4aj-i2zgq1
      warn: when not between 21 and 68
      fail: when not between 32 and 110
  # Usually 97.5 to 103 rows for each 100 in the 7 days before.
  - trend:  #: ojg57aug-obwti1 zpyu=Trend(7)
      name: The last 7 days have not fallen far below the 7 before
      trend query: |-
        SELECT COALESCE(100.0 * COUNT(CASE WHEN "day" >= (${SODAGEN_PERIOD} - 6) THEN 1 END)
          / NULLIF(COUNT(CASE WHEN "day" < (${SODAGEN_PERIOD} - 6) THEN 1 END), 0), 100)
        FROM "shop"
        WHERE "day" >= (${SODAGEN_PERIOD} - 13) AND "day" < (${SODAGEN_PERIOD} + 1)
      warn: when < 45
      fail: when < 30

  # Usually 0.36 to 1.9 of its own usual steps, for the member that is farthest from its recent level.
  - store__member_rows:  #: l3hbpmsg-trt3u1 k3yv=MemberRows(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, fewest=8)
      name: Number of rows for each store is as usual
      store__member_rows query: |-
        WITH
        by_period AS (SELECT "store" AS m, (${SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
          LN(CAST(COUNT(*) + 5 AS DOUBLE)) AS own
          FROM "shop"
          WHERE "day" >= (${SODAGEN_PERIOD} - 28) AND "day" < (${SODAGEN_PERIOD} + 1) AND "store" IS NOT NULL
          GROUP BY 1, 2),
        against_all AS (SELECT m, ago, n,
          own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
          FROM by_period),
        steps AS (SELECT m, ago, n, v,
          ABS(v
          - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND 1 FOLLOWING)) AS step
          FROM against_all),
        scores AS (SELECT ABS(MAX(CASE WHEN ago = 0 THEN v END)
          - MEDIAN(CASE WHEN ago IN (1, 2, 3, 4, 5, 6, 7) THEN v END))
          / (AVG(CASE WHEN ago > 0 THEN step END) + 0.04) AS score
          FROM steps
          GROUP BY m
          HAVING COUNT(step) > 9 AND AVG(n) >= 8)
        SELECT COALESCE(MAX(score), 0)
        FROM scores
      warn: when > 9
      fail: when > 18

  # Usually 0% of rows have a value that is not in the 28 days before.
  - team__new_values_8c60cb:  #: 5aer7jpy-fxbye1 yj6u=SeenShare(Recurring(Team, 28), unseen=True)
      name: Share of new values of Team is as usual
      team__new_values_8c60cb query: |-
        SELECT COALESCE(100.0 * SUM(CASE WHEN ever = n THEN n END) / NULLIF(SUM(n), 0), 0)
        FROM (SELECT COUNT(CASE WHEN "day" = ${SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
          FROM "shop"
          WHERE "day" >= (${SODAGEN_PERIOD} - 28) AND "day" < (${SODAGEN_PERIOD} + 1) AND "Team" IS NOT NULL
          GROUP BY "Team") AS by_value
      warn: when > 7
      fail: when > 24
  # Usually 0.069 to 1.5 of its own usual steps, for the member that is farthest from its recent level.
  - team__member_rows_c51669:  #: 7ogrdje6-3n27i1 fzdj=MemberRows(Team, 28, [7, 14, 21, 28], together=True, fewest=8)
      name: Number of rows for each Team is as usual
      team__member_rows_c51669 query: |-
        WITH
        by_period AS (SELECT "Team" AS m, (${SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
          LN(CAST(COUNT(*) + 5 AS DOUBLE)) AS own
          FROM "shop"
          WHERE "day" >= (${SODAGEN_PERIOD} - 28) AND "day" < (${SODAGEN_PERIOD} + 1) AND "Team" IS NOT NULL
          GROUP BY 1, 2),
        against_all AS (SELECT m, ago, n,
          own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
          FROM by_period),
        steps AS (SELECT m, ago, n, v,
          ABS(v
          - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 7 FOLLOWING AND 7 FOLLOWING)) AS step
          FROM against_all),
        scores AS (SELECT ABS(MAX(CASE WHEN ago = 0 THEN v END)
          - MEDIAN(CASE WHEN ago IN (7, 14, 21, 28) THEN v END))
          / (AVG(CASE WHEN ago > 0 THEN step END) + 0.04) AS score
          FROM steps
          GROUP BY m
          HAVING COUNT(step) > 9 AND AVG(n) >= 8)
        SELECT COALESCE(MAX(score), 0)
        FROM scores
      warn: when > 9
      fail: when > 16

  # Usually 37.3% to 60.4% a day.
  - status__share:  #: otlpqsm7-etigx1 czkx=Percent(HasValue(status, ['paid']), of=status)
      name: Share of rows where status is “paid” is as usual
      status__share expression: |-
        100.0 * COUNT(CASE WHEN "status" = 'paid' THEN 1 END) / NULLIF(COUNT("status"), 0)
      warn: when not between 22 and 76
      fail: when not between 3 and 94

  # Usually 0% to 1.8% of the values are whole.
  - unit_price__rounded_e6bd41:  #: 7dbiz32x-45cmz1 fo6n=Percent(Matching(Sql('{0} = ROUND({0})', Column('Unit Price'))), of=Column('Unit Price'))
      name: Unit Price has not been rounded to whole numbers
      unit_price__rounded_e6bd41 expression: |-
        100.0 * COUNT(CASE WHEN "Unit Price" = ROUND("Unit Price") THEN 1 END) / NULLIF(COUNT("Unit Price"), 0)
      warn: when > 22
      fail: when > 55
  # Usually 0.12 to 0.92 of its own usual steps, for the member that is farthest from its recent level.
  - unit_price__member_level_cca343:  #: 22n4cct7-y5nxh1 adme=MemberLevel(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=Column('Unit Price'), pad=10.0)
      name: Unit Price is as usual for each store
      unit_price__member_level_cca343 query: |-
        WITH
        by_period AS (SELECT "store" AS m, (${SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
          AVG(LN(ABS(CAST("Unit Price" AS DOUBLE)) + 10)) AS own
          FROM "shop"
          WHERE "day" >= (${SODAGEN_PERIOD} - 28) AND "day" < (${SODAGEN_PERIOD} + 1) AND "store" IS NOT NULL
            AND ABS(CAST("Unit Price" AS DOUBLE)) < 1e30
          GROUP BY 1, 2),
        against_all AS (SELECT m, ago, n,
          own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
          FROM by_period),
        steps AS (SELECT m, ago, n, v,
          ABS(v
          - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND 1 FOLLOWING)) AS step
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
      warn: when > 9
      fail: when > 16
  # Usually 0.047 to 0.58 of its own usual steps, for the member that is farthest from its recent level.
  - unit_price__member_level_b95658:  #: ljh6vqdb-5bn3n1 euq2=MemberLevel(Team, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=Column('Unit Price'), pad=10.0)
      name: Unit Price is as usual for each Team
      unit_price__member_level_b95658 query: |-
        WITH
        by_period AS (SELECT "Team" AS m, (${SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
          AVG(LN(ABS(CAST("Unit Price" AS DOUBLE)) + 10)) AS own
          FROM "shop"
          WHERE "day" >= (${SODAGEN_PERIOD} - 28) AND "day" < (${SODAGEN_PERIOD} + 1) AND "Team" IS NOT NULL
            AND ABS(CAST("Unit Price" AS DOUBLE)) < 1e30
          GROUP BY 1, 2),
        against_all AS (SELECT m, ago, n,
          own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
          FROM by_period),
        steps AS (SELECT m, ago, n, v,
          ABS(v
          - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND 1 FOLLOWING)) AS step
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
      warn: when > 8
      fail: when > 16
  # Usually 48.7 to 51.6.
  - unit_price__mean_82c23f:  #: f4am27sf-cpzm71 vyzz=Mean(Column('Unit Price'), high_cap=95.0)
      name: Average Unit Price is as usual
      unit_price__mean_82c23f expression: |-
        AVG(CASE WHEN "Unit Price" <= 95 THEN "Unit Price" WHEN "Unit Price" IS NOT NULL THEN 95 END)
      warn: when not between 44.5 and 55.5
      fail: when not between 26 and 95

  # Usually 0.21 to 1.2 of its own usual steps, for the member that is farthest from its recent level.
  - net__member_level_4893ca:  #: muanbb3h-azfe51 lw4b=MemberLevel(store, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=net, pad=6.0)
      name: net is as usual for each store
      net__member_level_4893ca query: |-
        WITH
        by_period AS (SELECT "store" AS m, (${SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
          AVG(LN(ABS(CAST("net" AS DOUBLE)) + 6)) AS own
          FROM "shop"
          WHERE "day" >= (${SODAGEN_PERIOD} - 28) AND "day" < (${SODAGEN_PERIOD} + 1) AND "store" IS NOT NULL
            AND ABS(CAST("net" AS DOUBLE)) < 1e30
          GROUP BY 1, 2),
        against_all AS (SELECT m, ago, n,
          own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
          FROM by_period),
        steps AS (SELECT m, ago, n, v,
          ABS(v
          - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND 1 FOLLOWING)) AS step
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
      warn: when > 9
      fail: when > 16
  # Usually 0.045 to 0.66 of its own usual steps, for the member that is farthest from its recent level.
  - net__member_level_d37afc:  #: n7dl64s3-jgneo1 3kcm=MemberLevel(Team, 28, [1, 2, 3, 4, 5, 6, 7], together=True, value=net, pad=6.0)
      name: net is as usual for each Team
      net__member_level_d37afc query: |-
        WITH
        by_period AS (SELECT "Team" AS m, (${SODAGEN_PERIOD} - "day") AS ago, COUNT(*) AS n,
          AVG(LN(ABS(CAST("net" AS DOUBLE)) + 6)) AS own
          FROM "shop"
          WHERE "day" >= (${SODAGEN_PERIOD} - 28) AND "day" < (${SODAGEN_PERIOD} + 1) AND "Team" IS NOT NULL
            AND ABS(CAST("net" AS DOUBLE)) < 1e30
          GROUP BY 1, 2),
        against_all AS (SELECT m, ago, n,
          own - SUM(own * n) OVER (PARTITION BY ago) / SUM(n) OVER (PARTITION BY ago) AS v
          FROM by_period),
        steps AS (SELECT m, ago, n, v,
          ABS(v
          - MAX(v) OVER (PARTITION BY m ORDER BY ago NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND 1 FOLLOWING)) AS step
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
      warn: when > 8
      fail: when > 16
  # Usually 31.6 to 33.7.
  - net__mean:  #: gu3ihe4p-6ypft1 jj3g=Mean(net, high_cap=80.0)
      name: Average net is as usual
      net__mean expression: AVG(CASE WHEN "net" <= 80 THEN "net" WHEN "net" IS NOT NULL THEN 80 END)
      warn: when not between 29 and 35.6
      fail: when not between 16 and 60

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
#: wrote file/* filter=6j2utqxy header=p4hph3 schema=pag5pa4p sodagen_period=ux6jbuh2
#: wrote net__* at_most_0581fc filled mean member_level_4893ca member_level_d37afc range rule_13eb1f rule_97eaea
#: wrote order_id__* filled holes new_keys unique
#: wrote status__* filled share values
#: wrote store__* filled member_rows segments values
#: wrote team__* filled_5e6794 member_rows_c51669 new_values_8c60cb segments_e991a2
#: wrote unit_price__* filled_9ff87e mean_82c23f member_level_b95658 member_level_cca343 range_18559a rounded_e6bd41
