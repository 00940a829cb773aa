# shop, by day of day. Fitted on 2025-04-01 to 2025-06-29.
# Checks the day that starts on CHECK_DATE; without it, 1 day before now in UTC.
# Refitted on earlier days alone, the checks alarmed on 0 of 45 ordinary later ones.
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
        when required column missing: [day, order_id, customer, status, amount, sent_at]
        when wrong column type: {day: date, order_id: bigint, customer: varchar, status: varchar, amount: double,
            sent_at: timestamp}
  # Had rows in each of 90 days.
  - row_count > 0:
      name: The day has rows
  # Usually 95.7% to 105% of the median for the same weekday in the 4 weeks before, with 6 added to both.
  - rows:
      name: Number of rows is as usual
      rows expression: |-
        100.0 * (COUNT(*) + 6) / (COALESCE((
          SELECT MEDIAN(v) FROM (SELECT COUNT(*) AS v
          FROM "shop" WHERE "day" IN ((${SODAGEN_PERIOD} - 7), (${SODAGEN_PERIOD} - 14), (${SODAGEN_PERIOD} - 21), (${SODAGEN_PERIOD} - 28))
          GROUP BY "day") earlier), 40) + 6)
      warn: when not between 82 and 120
      fail: when not between 50 and 190
  # Usually 97.1 to 103 rows for each 100 in the 7 days before.
  - trend:
      name: The last 7 days have not fallen far below the 7 before
      trend query: |-
        SELECT COALESCE(100.0 * COUNT(CASE WHEN "day" >= (${SODAGEN_PERIOD} - 6) THEN 1 END)
          / NULLIF(COUNT(CASE WHEN "day" < (${SODAGEN_PERIOD} - 6) THEN 1 END), 0), 100)
        FROM "shop" WHERE "day" >= (${SODAGEN_PERIOD} - 13) AND "day" < (${SODAGEN_PERIOD} + 1)
      warn: when < 45
      fail: when < 15
  # Usually 0% of rows are the same as before, but for dates and keys.
  - carried_over:
      name: Share of rows that repeat the day before is as usual
      carried_over query: |-
        SELECT COALESCE(100.0 * SUM(CASE WHEN ever > n THEN n END) / NULLIF(SUM(n), 0), 0)
        FROM (SELECT COUNT(CASE WHEN "day" = ${SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
          FROM "shop" WHERE "day" >= (${SODAGEN_PERIOD} - 1) AND "day" < (${SODAGEN_PERIOD} + 1)
          AND CAST(HASH("amount", "customer", "status") % 1000000007 AS BIGINT) IS NOT NULL
          GROUP BY CAST(HASH("amount", "customer", "status") % 1000000007 AS BIGINT)) by_value
      warn: when > 9
      fail: when > 50
  # Usually 19 to 19.3 hours from the last row to the end of the day.
  - last_row:
      name: Rows run as late into the day as usual
      last_row expression: |-
        (EXTRACT(EPOCH FROM (CAST(MAX("sent_at") AS DATE) + 1)) - EXTRACT(EPOCH FROM MAX("sent_at"))) / 3600.0
      warn: when > 20.8
      fail: when > 23.5
  # Usually 100% a day.
  - night_rows:
      name: Share of rows before 09:00 is as usual
      night_rows expression: |-
        100.0 * COUNT(CASE WHEN EXTRACT(HOUR FROM "sent_at") < 9 THEN 1 END) / NULLIF(COUNT(*), 0)
      warn: when < 91
      fail: when < 50
  # Usually 5 hours.
  - busy_hours:
      name: Rows come in as many hours of the day as usual
      busy_hours expression: NULLIF(COUNT(DISTINCT EXTRACT(HOUR FROM "sent_at")), 0)
      warn: when < 2.2

  # No exception in 90 days.
  - order_id__new_keys:
      name: order_id does not repeat one from the last 7 days
      order_id__new_keys query: |-
        SELECT COALESCE(SUM(CASE WHEN ever > n THEN n END), 0)
        FROM (SELECT COUNT(CASE WHEN "day" = ${SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
          FROM "shop" WHERE "day" >= (${SODAGEN_PERIOD} - 7) AND "day" < (${SODAGEN_PERIOD} + 1)
          AND "order_id" IS NOT NULL
          GROUP BY "order_id") by_value
      warn: when > 0
      fail: when > 10
  # Never missing in 90 days.
  - missing_count("order_id") = 0:
      name: order_id is always filled in
      samples limit: 0
  # No exception in 90 days.
  - invalid_count("order_id"):
      name: order_id is at least 1
      valid min: 1
      samples limit: 0
      warn: when > 0
      fail: when > 10
  # Usually 5 digits.
  - order_id__length:
      name: order_id has as many digits as usual
      order_id__length expression: AVG(LENGTH(CAST("order_id" AS VARCHAR)))
      warn: when not between 3.8 and 6.2
      fail: when not between 2 and 8

  # Never missing in 90 days.
  - missing_count("customer") = 0:
      name: customer is always filled in
      missing values: ['', ' ', 'null', 'NULL', 'N/A', 'n/a', 'None', 'nan', 'NaN']
      samples limit: 0
  # Shaped like A-999. No exception in 90 days.
  - invalid_count("customer"):
      name: customer has its usual shape
      valid regex: '^[A-Z]-[0-9]{3}$'
      samples limit: 0
      warn: when > 0
      fail: when > 10
  # Usually 0% to 7.9% of rows have a value that is not in the 28 days before.
  - customer__new_values:
      name: Share of new values of customer is as usual
      customer__new_values query: |-
        SELECT COALESCE(100.0 * SUM(CASE WHEN ever = n THEN n END) / NULLIF(SUM(n), 0), 0)
        FROM (SELECT COUNT(CASE WHEN "day" = ${SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
          FROM "shop" WHERE "day" >= (${SODAGEN_PERIOD} - 28) AND "day" < (${SODAGEN_PERIOD} + 1)
          AND "customer" IS NOT NULL
          GROUP BY "customer") by_value
      warn: when > 85
  # Usually 4.7% to 7.5% of rows have the most frequent value.
  - customer__top_value:
      name: No single value takes over customer
      customer__top_value expression: |-
        100.0 * LIST_MAX(MAP_VALUES(HISTOGRAM("customer"))) / NULLIF(COUNT("customer"), 0)
      warn: when > 26
      fail: when > 70

  # Never missing in 90 days.
  - missing_count("status") = 0:
      name: status is always filled in
      samples limit: 0
  # No exception in 90 days.
  - invalid_count("status"):
      name: status is one of the known values
      valid values: ['New', 'Paid', 'Sent']
      samples limit: 0
      warn: when > 0
      fail: when > 10
  # No exception in 90 days.
  - status__segments:
      name: No regular value of status has vanished
      status__segments expression: |-
        CASE WHEN COUNT(*) > 0 THEN 2 - COUNT(DISTINCT CASE WHEN "status" IN ('Paid', 'Sent') THEN "status" END) END
      warn: when > 0
  # Usually 0.0032 to 0.2 as a population stability index (PSI) against the shares below.
  - status__mix:
      name: Mix of status is as usual
      status__mix expression: |-
        ((COUNT(CASE WHEN "status" = 'Paid' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) - 0.49)
        * LN((COUNT(CASE WHEN "status" = 'Paid' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) / 0.49)
        + ((COUNT(CASE WHEN "status" = 'Sent' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) - 0.31)
        * LN((COUNT(CASE WHEN "status" = 'Sent' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) / 0.31)
        + ((COUNT(CASE WHEN "status" = 'New' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) - 0.21)
        * LN((COUNT(CASE WHEN "status" = 'New' THEN 1 END) + 0.5) / NULLIF(COUNT("status"), 0) / 0.21)
      warn: when > 0.65
      fail: when > 3

  # Never missing in 90 days.
  - missing_count("amount") = 0:
      name: Ours  # agreed
      samples limit: 0
  # No exception in 90 days, but a stray row or two would be no news.
  - invalid_count("amount"):
      name: amount is between 5 and 100
      valid min: 5
      valid max: 100
      samples limit: 0
      warn: when > 2
      fail: when > 10
  # Usually 0% to 2.6% of the values are whole.
  - amount__rounded:
      name: amount has not been rounded to whole numbers
      amount__rounded expression: |-
        100.0 * COUNT(CASE WHEN "amount" = ROUND("amount") THEN 1 END) / NULLIF(COUNT("amount"), 0)
      warn: when > 92
  # Usually 48 to 51.8.
  - amount__mean:
      name: Average amount is as usual
      amount__mean expression: AVG(CASE WHEN "amount" <= 100 THEN "amount" WHEN "amount" IS NOT NULL THEN 100 END)
      warn: when not between 44.5 and 58
      fail: when not between 26 and 95
  # Usually 2.4% to 5.1% of rows have the most frequent value.
  - amount__top_value:
      name: No single value takes over amount
      amount__top_value expression: |-
        100.0 * LIST_MAX(MAP_VALUES(HISTOGRAM("amount"))) / NULLIF(COUNT("amount"), 0)
      warn: when > 20
      fail: when > 70

  # Never missing in 90 days.
  - missing_count("sent_at") = 0:
      name: sent_at is always filled in
      samples limit: 0
  # No exception in 90 days.
  - sent_at__same_date_19dd0c = 0:
      name: sent_at matches day
      sent_at__same_date_19dd0c expression: COUNT(CASE WHEN CAST("sent_at" AS DATE) <> "day" THEN 1 END)

#: sodagen The lines below let sodagen tell your edits from its own. Soda ignores them.
#: format 1
#: table "shop"
#: file "shop.parquet"
#: period {"date_column": "day", "grain": "day", "kind": "events"}
#: fit "y5amd73g"
#: wrote * busy_hours=crotzev6-dtres1 carried_over=lunaa54b-f55371 last_row=rh4thjwf-7oiec1 loaded=agxatd2w-xgiad1 night_rows=5oohnr2c-ruc7a1 rows=rnge4bs6-ahopr1 trend=2gbvlbzp-exlmf1
#: wrote amount__* filled=zhpid5xz-7jk4i1 mean=4s3grmmv-qym4f1 range=bp4y6k7h-r6xzu1 rounded=dl3odqjl-jf5em1 top_value=em4mp5ko-3kyy31
#: wrote customer__* filled=4waft3e4-7jk4i1 new_values=vma4fn2d-mgnt41 shape=yi6stpqy-hqfpf1 top_value=vpoqhtwd-3ii3l1
#: wrote file/* filter=6j2utqxy header=aa4vl3 schema=ztw2sqrg sodagen_period=ux6jbuh2
#: wrote order_id__* filled=ntncagqj-7jk4i1 floor=hqijocho-r7mmd1 length=irqqiim5-uyqto1 new_keys=xykpjql6-r7mmd1 unique=5tbd3xhm-r7mmd1
#: wrote sent_at__* filled=pjbdzngd-7jk4i1 same_date_19dd0c=tryq5py5-r7mmd1
#: wrote status__* filled=46iytnva-7jk4i1 mix=c6vvwp63-cvmch1 segments=tcyaftem-r7mmd1 values=yflriblq-r7mmd1
