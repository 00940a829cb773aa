# shop, by day of day. Fitted on 2025-04-01 to 2025-06-29.
# Checks the day that starts on CHECK_DATE; without it, 1 day before now in UTC.
# Refitted on earlier days alone, the checks alarmed on 0 of 45 ordinary later ones.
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
  # Had rows in each of 90 days.
  - row_count:
      name: The day has rows
      qualifier: loaded
      threshold: {must_be_greater_than_or_equal: 1}
  # Usually 95.7% to 105% of the median for the same weekday in the 4 weeks before, with 6 added to both.
  - metric:
      name: Number of rows is as usual
      qualifier: rows
      expression: |-
        100.0 * (COUNT(*) + 6) / (COALESCE((
          SELECT MEDIAN(v) FROM (SELECT COUNT(*) AS v
          FROM "shop" WHERE "day" IN ((${var.SODAGEN_PERIOD} - 7), (${var.SODAGEN_PERIOD} - 14), (${var.SODAGEN_PERIOD} - 21), (${var.SODAGEN_PERIOD} - 28))
          GROUP BY "day") earlier), 40) + 6)
      threshold:
        must_be_between: {greater_than_or_equal: 50, less_than_or_equal: 190}
        additional: {level: warn, must_be_between: {greater_than_or_equal: 82, less_than_or_equal: 120}}
  # Usually 97.1 to 103 rows for each 100 in the 7 days before.
  - metric:
      name: The last 7 days have not fallen far below the 7 before
      qualifier: trend
      query: |-
        SELECT COALESCE(100.0 * COUNT(CASE WHEN "day" >= (${var.SODAGEN_PERIOD} - 6) THEN 1 END)
          / NULLIF(COUNT(CASE WHEN "day" < (${var.SODAGEN_PERIOD} - 6) THEN 1 END), 0), 100)
        FROM "shop" WHERE "day" >= (${var.SODAGEN_PERIOD} - 13) AND "day" < (${var.SODAGEN_PERIOD} + 1)
      threshold:
        must_be_greater_than_or_equal: 15
        additional: {level: warn, must_be_greater_than_or_equal: 45}
  # Usually 0% of rows are the same as before, but for dates and keys.
  - metric:
      name: Share of rows that repeat the day before is as usual
      qualifier: carried_over
      query: |-
        SELECT COALESCE(100.0 * SUM(CASE WHEN ever > n THEN n END) / NULLIF(SUM(n), 0), 0)
        FROM (SELECT COUNT(CASE WHEN "day" = ${var.SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
          FROM "shop" WHERE "day" >= (${var.SODAGEN_PERIOD} - 1) AND "day" < (${var.SODAGEN_PERIOD} + 1)
          AND CAST(HASH("amount", "customer", "status") % 1000000007 AS BIGINT) IS NOT NULL
          GROUP BY CAST(HASH("amount", "customer", "status") % 1000000007 AS BIGINT)) by_value
      threshold:
        must_be_less_than_or_equal: 50
        additional: {level: warn, must_be_less_than_or_equal: 9}
  # Usually 19 to 19.3 hours from the last row to the end of the day.
  - metric:
      name: Rows run as late into the day as usual
      qualifier: last_row
      expression: |-
        (EXTRACT(EPOCH FROM (CAST(MAX("sent_at") AS DATE) + 1)) - EXTRACT(EPOCH FROM MAX("sent_at"))) / 3600.0
      threshold:
        must_be_less_than_or_equal: 23.5
        additional: {level: warn, must_be_less_than_or_equal: 20.8}
  # Usually 100% a day.
  - metric:
      name: Share of rows before 09:00 is as usual
      qualifier: night_rows
      expression: |-
        100.0 * COUNT(CASE WHEN EXTRACT(HOUR FROM "sent_at") < 9 THEN 1 END) / NULLIF(COUNT(*), 0)
      threshold:
        must_be_greater_than_or_equal: 50
        additional: {level: warn, must_be_greater_than_or_equal: 91}
  # Usually 5 hours.
  - metric:
      name: Rows come in as many hours of the day as usual
      qualifier: busy_hours
      expression: NULLIF(COUNT(DISTINCT EXTRACT(HOUR FROM "sent_at")), 0)
      threshold:
        level: warn
        must_be_greater_than_or_equal: 2.2

columns:
  - name: day
    data_type: date
  - name: order_id
    data_type: bigint
    checks:
      # No exception in 90 days.
      - metric:
          name: order_id does not repeat one from the last 7 days
          qualifier: order_id__new_keys
          query: |-
            SELECT COALESCE(SUM(CASE WHEN ever > n THEN n END), 0)
            FROM (SELECT COUNT(CASE WHEN "day" = ${var.SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
              FROM "shop" WHERE "day" >= (${var.SODAGEN_PERIOD} - 7) AND "day" < (${var.SODAGEN_PERIOD} + 1)
              AND "order_id" IS NOT NULL
              GROUP BY "order_id") by_value
          threshold:
            must_be_less_than_or_equal: 10
            additional: {level: warn, must_be: 0}
      # Never missing in 90 days.
      - missing:
          name: order_id is always filled in
          qualifier: order_id__filled
          threshold: {must_be: 0}
      # No exception in 90 days.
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
            must_be_between: {greater_than_or_equal: 2, less_than_or_equal: 8}
            additional: {level: warn, must_be_between: {greater_than_or_equal: 3.8, less_than_or_equal: 6.2}}
  - name: customer
    data_type: varchar
    checks:
      # Never missing in 90 days.
      - missing:
          name: customer is always filled in
          qualifier: customer__filled
          missing_values: ['', ' ', 'null', 'NULL', 'N/A', 'n/a', 'None', 'nan', 'NaN']
          threshold: {must_be: 0}
      # Shaped like A-999. No exception in 90 days.
      - invalid:
          name: customer has its usual shape
          qualifier: customer__shape
          valid_format: {name: shape, regex: '^[A-Z]-[0-9]{3}$'}
          threshold:
            must_be_less_than_or_equal: 10
            additional: {level: warn, must_be: 0}
      # Usually 0% to 7.9% of rows have a value that is not in the 28 days before.
      - metric:
          name: Share of new values of customer is as usual
          qualifier: customer__new_values
          query: |-
            SELECT COALESCE(100.0 * SUM(CASE WHEN ever = n THEN n END) / NULLIF(SUM(n), 0), 0)
            FROM (SELECT COUNT(CASE WHEN "day" = ${var.SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
              FROM "shop" WHERE "day" >= (${var.SODAGEN_PERIOD} - 28) AND "day" < (${var.SODAGEN_PERIOD} + 1)
              AND "customer" IS NOT NULL
              GROUP BY "customer") by_value
          threshold:
            level: warn
            must_be_less_than_or_equal: 85
      # Usually 4.7% to 7.5% of rows have the most frequent value.
      - metric:
          name: No single value takes over customer
          qualifier: customer__top_value
          expression: |-
            100.0 * LIST_MAX(MAP_VALUES(HISTOGRAM("customer"))) / NULLIF(COUNT("customer"), 0)
          threshold:
            must_be_less_than_or_equal: 70
            additional: {level: warn, must_be_less_than_or_equal: 26}
  - name: status
    data_type: varchar
    checks:
      # Never missing in 90 days.
      - missing:
          name: status is always filled in
          qualifier: status__filled
          threshold: {must_be: 0}
      # No exception in 90 days.
      - invalid:
          name: status is one of the known values
          qualifier: status__values
          valid_values: ['New', 'Paid', 'Sent']
          threshold:
            must_be_less_than_or_equal: 10
            additional: {level: warn, must_be: 0}
      # No exception in 90 days.
      - metric:
          name: No regular value of status has vanished
          qualifier: status__segments
          expression: |-
            CASE WHEN COUNT(*) > 0 THEN 2 - COUNT(DISTINCT CASE WHEN "status" IN ('Paid', 'Sent') THEN "status" END) END
          threshold:
            level: warn
            must_be: 0
      # Usually 0.0032 to 0.2 as a population stability index (PSI) against the shares below.
      - metric:
          name: Mix of status is as usual
          qualifier: status__mix
          expression: |-
            ((COUNT(CASE WHEN "status" = 'Paid' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) - 0.49)
            * LN((COUNT(CASE WHEN "status" = 'Paid' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) / 0.49)
            + ((COUNT(CASE WHEN "status" = 'Sent' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) - 0.31)
            * LN((COUNT(CASE WHEN "status" = 'Sent' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) / 0.31)
            + ((COUNT(CASE WHEN "status" = 'New' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) - 0.21)
            * LN((COUNT(CASE WHEN "status" = 'New' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) / 0.21)
          threshold:
            must_be_less_than_or_equal: 3
            additional: {level: warn, must_be_less_than_or_equal: 0.65}
  - name: amount
    data_type: double
    checks:
      # Never missing in 90 days.
      - missing:
          name: Ours  # agreed
          qualifier: amount__filled
          threshold: {must_be: 0}
      # No exception in 90 days, but a stray row or two would be no news.
      - invalid:
          name: amount is between 5 and 100
          qualifier: amount__range
          valid_min: 5
          valid_max: 100
          threshold:
            must_be_less_than_or_equal: 10
            additional: {level: warn, must_be_less_than_or_equal: 2}
      # Usually 0% to 2.6% of the values are whole.
      - metric:
          name: amount has not been rounded to whole numbers
          qualifier: amount__rounded
          expression: |-
            100.0 * COUNT(CASE WHEN "amount" = ROUND("amount") THEN 1 END) / NULLIF(COUNT("amount"), 0)
          threshold:
            level: warn
            must_be_less_than_or_equal: 92
      # Usually 48 to 51.8.
      - metric:
          name: Average amount is as usual
          qualifier: amount__mean
          expression: AVG(CASE WHEN "amount" <= 100 THEN "amount" WHEN "amount" IS NOT NULL THEN 100 END)
          threshold:
            must_be_between: {greater_than_or_equal: 26, less_than_or_equal: 95}
            additional: {level: warn, must_be_between: {greater_than_or_equal: 44.5, less_than_or_equal: 58}}
      # Usually 2.4% to 5.1% of rows have the most frequent value.
      - metric:
          name: No single value takes over amount
          qualifier: amount__top_value
          expression: |-
            100.0 * LIST_MAX(MAP_VALUES(HISTOGRAM("amount"))) / NULLIF(COUNT("amount"), 0)
          threshold:
            must_be_less_than_or_equal: 70
            additional: {level: warn, must_be_less_than_or_equal: 20}
  - name: sent_at
    data_type: timestamp
    checks:
      # Never missing in 90 days.
      - missing:
          name: sent_at is always filled in
          qualifier: sent_at__filled
          threshold: {must_be: 0}
      # No exception in 90 days.
      - metric:
          name: sent_at matches day
          qualifier: sent_at__same_date_19dd0c
          expression: COUNT(CASE WHEN CAST("sent_at" AS DATE) <> "day" THEN 1 END)
          threshold: {must_be: 0}

#: sodagen The lines below let sodagen tell your edits from its own. Soda ignores them.
#: format 1
#: table "shop"
#: file "shop.parquet"
#: period {"date_column": "day", "grain": "day", "kind": "events"}
#: fit "y5amd73g"
#: wrote * busy_hours=tdixdt4t-dtres1 carried_over=5xama34q-f55371 last_row=2agjsrvm-7oiec1 loaded=ctuoffg2-xgiad1 night_rows=hxibobje-ruc7a1 rows=rcesuyys-ahopr1 trend=bfrl54jo-exlmf1
#: wrote amount__* filled=vvivy7ds-7jk4i1 mean=jvjlvoe6-qym4f1 range=kdhx6mss-r6xzu1 rounded=frcgt32g-jf5em1 top_value=3q3bla77-3kyy31 type=tjraztoq
#: wrote customer__* filled=rhuiao34-7jk4i1 new_values=nvpdyfgi-mgnt41 shape=5lgpf25v-hqfpf1 top_value=wbuh2k4s-3ii3l1 type=vc3j75os
#: wrote day__* type=ckjm2a5p
#: wrote file/* check_date=ljregbsw dataset=cpdx2yvj filter=aeoiu6ik header=aa4vl3 schema=s7psutqu sodagen_period=44cpbq6y
#: wrote order_id__* filled=disjqeh2-7jk4i1 floor=7celnvbm-r7mmd1 length=h5bqsjbc-uyqto1 new_keys=e5b75tq4-r7mmd1 type=mka4hygz unique=chprabal-r7mmd1
#: wrote sent_at__* filled=s3cex2vi-7jk4i1 same_date_19dd0c=y4c7sghi-r7mmd1 type=axutybsi
#: wrote status__* filled=gqjrr7fw-7jk4i1 mix=i4hfabot-cvmch1 segments=mnui5ytt-r7mmd1 type=pskqgg5m values=iptvg5xx-r7mmd1
