# A job that loads one day, and three ways to run it unchanged for each day of an outage: the two jobs below, and
#   etlvars backfill RETAIL.LOAD_DAY -c DEV --from 2023-01-06 --to 2023-02-02
# Its tables are in ../sql/warehouse.sql. Change the URLs, then: etlvars apply retail.yaml
project: RETAIL
name: Store sales
description: Sums up each day's till receipts. Modelled on a Kettle job.

contexts:
  DEV: {timezone: Europe/Berlin}
  PROD: {timezone: Europe/Berlin, protected: true}

sources:
  warehouse:
    DEV: postgresql://etl@localhost/warehouse_dev
    PROD: postgresql://etl@localhost/warehouse_prod

variables:
  LOAD_DATE:
    description: The day to load.
    type: date
    persistence: non-persistent
  FIRST_DAY:
    description: The first day of the outage.
    type: date
    default: 2023-01-06
  LAST_DAY:
    description: The last day of the outage, which is loaded too.
    type: date
    default: 2023-02-02
  VAT_RATE:
    description: The tax that receipts include.
    type: numeric
    constant: true
    default: 0.19
  MIN_RECEIPT:
    description: Smaller receipts are till tests, and are not counted.
    type: numeric
    default: 0
  CLOSED_STORE:
    description: A store that is left out while it is refitted.
    default: none

jobs:
  LOAD_DAY:
    description: Loads one day.
    parameters: [LOAD_DATE]
    day: LOAD_DATE
    schedules:
      - {context: PROD, cron: "0 3 * * *", day_offset: -1}
    steps:
      - name: Sum up the day
        source: warehouse
        sql:
          - DELETE FROM daily_sales WHERE day = ${LOAD_DATE}
          - |
            INSERT INTO daily_sales (day, net_eur, usd_rate)
            SELECT ${LOAD_DATE}, ROUND(SUM(amount) / (1 + ${VAT_RATE}), 2),
                   (SELECT usd FROM exchange_rates WHERE day = ${LOAD_DATE})
            FROM till_receipts
            WHERE day = '${LOAD_DATE}' AND amount >= ${MIN_RECEIPT} AND store <> '%%CLOSED_STORE%%'

  RECOVER:
    description: Loads each day of the outage, in order. If a day fails, resume goes on from that day.
    parameters: [FIRST_DAY, LAST_DAY]
    steps:
      - for: DAY
        from: ${FIRST_DAY}
        to: ${LAST_DAY}
        do:
          - call: LOAD_DAY
            with: {LOAD_DATE: "${DAY}"}

  RECOVER_WITH_WHILE:
    description: "The same loop as Kettle users wire it: set, test, run, add a day."
    parameters: [FIRST_DAY, LAST_DAY]
    steps:
      - set: LOAD_DATE
        to: ${FIRST_DAY}
      - while: LOAD_DATE <= ${LAST_DAY}
        do:
          - call: LOAD_DAY
          - increment: LOAD_DATE
            by: 1 day
