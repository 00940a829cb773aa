# data, by day of day. Fitted on 2025-05-21 to 2025-06-29.
# Checks the day that starts on CHECK_DATE; without it, 1 day before now in UTC.
# Refitted on earlier days alone, the checks alarmed on 0 of 20 ordinary later ones.
dataset: duckdb/main/data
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
  # Had rows in each of 40 days.
  - row_count:
      name: The day has rows
      qualifier: loaded
      threshold: {must_be_greater_than_or_equal: 1}
  # Usually 96.5% to 106% of the median for the 7 days before, with 6 added to both.
  - metric:
      name: Number of rows is as usual
      qualifier: rows
      expression: |-
        100.0 * (COUNT(*) + 6) / (COALESCE((
          SELECT MEDIAN(v) FROM (SELECT COUNT(*) AS v
          FROM "data" WHERE "day" >= (${var.SODAGEN_PERIOD} - 7) AND "day" < ${var.SODAGEN_PERIOD}
          GROUP BY "day") earlier), 30) + 6)
      threshold:
        must_be_between: {greater_than_or_equal: 50, less_than_or_equal: 190}
        additional: {level: warn, must_be_between: {greater_than_or_equal: 78, less_than_or_equal: 128}}
  # Usually 97.8 to 103 rows for each 100 in the 7 days before.
  - metric:
      name: The last 7 days have not fallen far below the 7 before
      qualifier: trend
      query: |-
        SELECT COALESCE(100.0 * COUNT(CASE WHEN "day" >= (${var.SODAGEN_PERIOD} - 6) THEN 1 END)
          / NULLIF(COUNT(CASE WHEN "day" < (${var.SODAGEN_PERIOD} - 6) THEN 1 END), 0), 100)
        FROM "data" WHERE "day" >= (${var.SODAGEN_PERIOD} - 13) AND "day" < (${var.SODAGEN_PERIOD} + 1)
      threshold:
        must_be_greater_than_or_equal: 10
        additional: {level: warn, must_be_greater_than_or_equal: 40}
  # Usually 0% to 3.2% of rows are the same as before, but for dates and keys.
  - metric:
      name: Share of rows that repeat the day before is as usual
      qualifier: carried_over
      query: |-
        SELECT COALESCE(100.0 * SUM(CASE WHEN ever > n THEN n END) / NULLIF(SUM(n), 0), 0)
        FROM (SELECT COUNT(CASE WHEN "day" = ${var.SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
          FROM "data" WHERE "day" >= (${var.SODAGEN_PERIOD} - 1) AND "day" < (${var.SODAGEN_PERIOD} + 1)
          AND CAST(HASH("amount", "status") % 1000000007 AS BIGINT) IS NOT NULL
          GROUP BY CAST(HASH("amount", "status") % 1000000007 AS BIGINT)) by_value
      threshold:
        must_be_less_than_or_equal: 70
        additional: {level: warn, must_be_less_than_or_equal: 14}

columns:
  - name: day
    data_type: date
  - name: order_id
    data_type: bigint
    checks:
      # No exception in 40 days.
      - duplicate:
          name: order_id is unique
          qualifier: order_id__unique
          threshold: {must_be: 0}
      # No exception in 40 days.
      - metric:
          name: order_id does not repeat one from the last 7 days
          qualifier: order_id__new_keys
          query: |-
            SELECT COALESCE(SUM(CASE WHEN ever > n THEN n END), 0)
            FROM (SELECT COUNT(CASE WHEN "day" = ${var.SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
              FROM "data" WHERE "day" >= (${var.SODAGEN_PERIOD} - 7) AND "day" < (${var.SODAGEN_PERIOD} + 1)
              AND "order_id" IS NOT NULL
              GROUP BY "order_id") by_value
          threshold:
            must_be_less_than_or_equal: 10
            additional: {level: warn, must_be: 0}
      # Never missing in 40 days.
      - missing:
          name: order_id is always filled in
          qualifier: order_id__filled
          threshold: {must_be: 0}
      # No exception in 40 days.
      - invalid:
          name: order_id is at least 1
          qualifier: order_id__floor
          valid_min: 1
          threshold:
            must_be_less_than_or_equal: 10
            additional: {level: warn, must_be: 0}
      # Usually 5 digits.
      - metric:
          name: order_id has as many digits as usual
          qualifier: order_id__length
          expression: AVG(LENGTH(CAST("order_id" AS VARCHAR)))
          threshold:
            must_be_between: {greater_than_or_equal: 1.5, less_than_or_equal: 8.5}
            additional: {level: warn, must_be_between: {greater_than_or_equal: 3.6, less_than_or_equal: 6.4}}
  - name: amount
    data_type: double
    checks:
      # Never missing in 40 days.
      - missing:
          name: amount is always filled in
          qualifier: amount__filled
          threshold: {must_be: 0}
      # No exception in 40 days, but a stray row or two would be no news.
      - invalid:
          name: amount is between 400 and 600
          qualifier: amount__range
          valid_min: 400
          valid_max: 600
          threshold:
            must_be_less_than_or_equal: 10
            additional: {level: warn, must_be_less_than_or_equal: 2}
      # Usually 0% to 6.3% of the values are whole.
      - metric:
          name: amount has not been rounded to whole numbers
          qualifier: amount__rounded
          expression: |-
            100.0 * COUNT(CASE WHEN "amount" = ROUND("amount") THEN 1 END) / NULLIF(COUNT("amount"), 0)
          threshold:
            level: warn
            must_be_less_than_or_equal: 85
      # Usually 494 to 505.
      - metric:
          name: Average amount is as usual
          qualifier: amount__mean
          expression: AVG(CASE WHEN "amount" <= 600 THEN "amount" WHEN "amount" IS NOT NULL THEN 600 END)
          threshold:
            must_be_between: {greater_than_or_equal: 260, less_than_or_equal: 950}
            additional: {level: warn, must_be_between: {greater_than_or_equal: 480, less_than_or_equal: 524}}
      # Usually 3.1% to 6.3% of rows have the most frequent value.
      - metric:
          name: No single value takes over amount
          qualifier: amount__top_value
          expression: |-
            100.0 * LIST_MAX(MAP_VALUES(HISTOGRAM("amount"))) / NULLIF(COUNT("amount"), 0)
          threshold:
            must_be_less_than_or_equal: 85
            additional: {level: warn, must_be_less_than_or_equal: 28}
      # Your rule: “amount > 0”. No exception in 40 days.
      - metric:
          name: amount > 0
          qualifier: amount__rule_408e2e
          expression: COUNT(CASE WHEN NOT ("amount" > 0) THEN 1 END)
          threshold: {must_be: 0}
  - name: status
    data_type: varchar
    checks:
      # Never missing in 40 days.
      - missing:
          name: status is always filled in
          qualifier: status__filled
          threshold: {must_be: 0}
      # No exception in 40 days.
      - invalid:
          name: status is one of the known values
          qualifier: status__values
          valid_values: ['new', 'paid']
          threshold:
            must_be_less_than_or_equal: 10
            additional: {level: warn, must_be: 0}
      # Usually 35.7% to 66.9% a day.
      - metric:
          name: Share of rows where status is “paid” is as usual
          qualifier: status__share
          expression: |-
            100.0 * COUNT(CASE WHEN "status" = 'paid' THEN 1 END) / NULLIF(COUNT("status"), 0)
          threshold:
            level: warn
            must_be_between: {greater_than_or_equal: 4, less_than_or_equal: 96}

#: sodagen The lines below let sodagen tell your edits from its own. Soda ignores them.
#: format 1
#: table "data"
#: period {"date_column": "day", "grain": "day", "kind": "events"}
#: options {"rules": [{"rule": "amount > 0"}]}
#: fit "y5amd73g"
#: wrote * carried_over=nxc3mtoo-mia361 loaded=ctuoffg2-pjavb1 rows=yufbb6yi-wfemy1 trend=ppoy5v5p-ng57y1
#: wrote amount__* filled=vvivy7ds-7jkbu1 mean=eqgi4wje-33t5a1 range=db6i34vw-rdla31 rounded=m777amjw-n7k5k1 rule_408e2e=omtw3e7a-vghxi1 top_value=oy2e4ty2-y43ws1 type=tjraztoq
#: wrote day__* type=ckjm2a5p
#: wrote file/* check_date=ljregbsw dataset=un3jbh2x filter=aeoiu6ik header=lqnto3 schema=s7psutqu sodagen_period=44cpbq6y
#: wrote order_id__* filled=disjqeh2-7jkbu1 floor=7celnvbm-a3cmv1 length=knfh63kv-uyqto1 new_keys=qvnk7tbf-a3cmv1 type=mka4hygz unique=chprabal-a3cmv1
#: wrote status__* filled=gqjrr7fw-7jkbu1 share=pjupl25j-paz2d1 type=pskqgg5m values=j5jwkolt-a3cmv1
