# data, by day of day. Fitted on 2025-05-21 to 2025-06-29.
# Checks the day that starts on CHECK_DATE; without it, 1 day before now in UTC.
# Refitted on earlier days alone, the checks alarmed on 0 of 20 ordinary later ones.
variables:
  SODAGEN_PERIOD: |-
    COALESCE(CAST(NULLIF('${CHECK_DATE}', '') AS DATE), (CAST(SUBSTRING('${NOW}', 1, 10) AS DATE) - 1))

filter data [period]:
  where: |-
    ("day" = ${SODAGEN_PERIOD})

checks for data [period]:
  - schema:
      name: Columns and their types are as expected
      fail:
        when required column missing: [day, order_id, amount, status]
        when wrong column type: {day: date, order_id: bigint, amount: double, status: varchar}
  # Had rows in each of 40 days.
  - row_count > 0:
      name: The day has rows
  # Usually 96.5% to 106% of the median for the 7 days before, with 6 added to both.
  - rows:
      name: Number of rows is as usual
      rows expression: |-
        100.0 * (COUNT(*) + 6) / (COALESCE((
          SELECT MEDIAN(v) FROM (SELECT COUNT(*) AS v
          FROM "data" WHERE "day" >= (${SODAGEN_PERIOD} - 7) AND "day" < ${SODAGEN_PERIOD}
          GROUP BY "day") earlier), 30) + 6)
      warn: when not between 78 and 128
      fail: when not between 50 and 190
  # Usually 97.8 to 103 rows for each 100 in the 7 days before.
  - trend:
      name: The last 7 days have not fallen far below the 7 before
      trend query: |-
        SELECT COALESCE(100.0 * COUNT(CASE WHEN "day" >= (${SODAGEN_PERIOD} - 6) THEN 1 END)
          / NULLIF(COUNT(CASE WHEN "day" < (${SODAGEN_PERIOD} - 6) THEN 1 END), 0), 100)
        FROM "data" WHERE "day" >= (${SODAGEN_PERIOD} - 13) AND "day" < (${SODAGEN_PERIOD} + 1)
      warn: when < 40
      fail: when < 10
  # Usually 0% to 3.2% of rows are the same as before, but for dates and keys.
  - carried_over:
      name: Share of rows that repeat the day before is as usual
      carried_over query: |-
        SELECT COALESCE(100.0 * SUM(CASE WHEN ever > n THEN n END) / NULLIF(SUM(n), 0), 0)
        FROM (SELECT COUNT(CASE WHEN "day" = ${SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
          FROM "data" WHERE "day" >= (${SODAGEN_PERIOD} - 1) AND "day" < (${SODAGEN_PERIOD} + 1)
          AND CAST(HASH("amount", "status") % 1000000007 AS BIGINT) IS NOT NULL
          GROUP BY CAST(HASH("amount", "status") % 1000000007 AS BIGINT)) by_value
      warn: when > 14
      fail: when > 70

  # No exception in 40 days.
  - duplicate_count("order_id") = 0:
      name: order_id is unique
      samples limit: 0
  # No exception in 40 days.
  - order_id__new_keys:
      name: order_id does not repeat one from the last 7 days
      order_id__new_keys query: |-
        SELECT COALESCE(SUM(CASE WHEN ever > n THEN n END), 0)
        FROM (SELECT COUNT(CASE WHEN "day" = ${SODAGEN_PERIOD} THEN 1 END) AS n, COUNT(*) AS ever
          FROM "data" WHERE "day" >= (${SODAGEN_PERIOD} - 7) AND "day" < (${SODAGEN_PERIOD} + 1)
          AND "order_id" IS NOT NULL
          GROUP BY "order_id") by_value
      warn: when > 0
      fail: when > 10
  # Never missing in 40 days.
  - missing_count("order_id") = 0:
      name: order_id is always filled in
      samples limit: 0
  # No exception in 40 days.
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
      warn: when not between 3.6 and 6.4
      fail: when not between 1.5 and 8.5

  # Never missing in 40 days.
  - missing_count("amount") = 0:
      name: amount is always filled in
      samples limit: 0
  # No exception in 40 days, but a stray row or two would be no news.
  - invalid_count("amount"):
      name: amount is between 400 and 600
      valid min: 400
      valid max: 600
      samples limit: 0
      warn: when > 2
      fail: when > 10
  # Usually 0% to 6.3% of the values are whole.
  - amount__rounded:
      name: amount has not been rounded to whole numbers
      amount__rounded expression: |-
        100.0 * COUNT(CASE WHEN "amount" = ROUND("amount") THEN 1 END) / NULLIF(COUNT("amount"), 0)
      warn: when > 85
  # Usually 494 to 505.
  - amount__mean:
      name: Average amount is as usual
      amount__mean expression: AVG(CASE WHEN "amount" <= 600 THEN "amount" WHEN "amount" IS NOT NULL THEN 600 END)
      warn: when not between 480 and 524
      fail: when not between 260 and 950
  # Usually 3.1% to 6.3% of rows have the most frequent value.
  - amount__top_value:
      name: No single value takes over amount
      amount__top_value expression: |-
        100.0 * LIST_MAX(MAP_VALUES(HISTOGRAM("amount"))) / NULLIF(COUNT("amount"), 0)
      warn: when > 28
      fail: when > 85
  # Your rule: “amount > 0”. No exception in 40 days.
  - amount__rule_408e2e = 0:
      name: amount > 0
      amount__rule_408e2e expression: COUNT(CASE WHEN NOT ("amount" > 0) THEN 1 END)

  # Never missing in 40 days.
  - missing_count("status") = 0:
      name: status is always filled in
      samples limit: 0
  # No exception in 40 days.
  - invalid_count("status"):
      name: status is one of the known values
      valid values: ['new', 'paid']
      samples limit: 0
      warn: when > 0
      fail: when > 10
  # Usually 35.7% to 66.9% a day.
  - status__share:
      name: Share of rows where status is “paid” is as usual
      status__share expression: |-
        100.0 * COUNT(CASE WHEN "status" = 'paid' THEN 1 END) / NULLIF(COUNT("status"), 0)
      warn: when not between 4 and 96

#: sodagen The lines below let sodagen tell your edits from its own. Soda ignores them.
#: format 1
#: table "data"
#: period {"date_column": "day", "grain": "day", "kind": "events"}
#: options {"rules": [{"rule": "amount > 0"}]}
#: fit "y5amd73g"
#: wrote * carried_over=qbipmwxz-mia361 loaded=agxatd2w-pjavb1 rows=bypbyr33-wfemy1 trend=wh24qiq5-ng57y1
#: wrote amount__* filled=zhpid5xz-7jkbu1 mean=7hlcq6dj-33t5a1 range=rx4gcgui-rdla31 rounded=6bonusnn-n7k5k1 rule_408e2e=lykcvagv-vghxi1 top_value=hq7ggc5n-y43ws1
#: wrote file/* filter=c5wynlsb header=lqnto3 schema=s5m2qhaq sodagen_period=ux6jbuh2
#: wrote order_id__* filled=ntncagqj-7jkbu1 floor=hqijocho-a3cmv1 length=akui6vyh-uyqto1 new_keys=i72wvnvd-a3cmv1 unique=5tbd3xhm-a3cmv1
#: wrote status__* filled=46iytnva-7jkbu1 share=u3nrwtlx-paz2d1 values=bsw3cok4-a3cmv1
