# The job that ODI users build from variable steps: declare, refresh, evaluate, increment.
# Its tables are in ../sql/warehouse.sql. Change the URLs, then: etlvars apply finance.yaml
project: FINANCE
name: General ledger
description: Posts batches of journal lines to the ledger. Modelled on an ODI package.

contexts:
  DEV: {timezone: Europe/Berlin}
  PROD: {timezone: Europe/Berlin, protected: true}

sources:
  warehouse:
    DEV: postgresql://etl@localhost/warehouse_dev
    PROD: postgresql://etl@localhost/warehouse_prod

variables:
  POSTING_DATE:
    description: The business day that postings carry. Each job must refresh it before reading it.
    type: date
    persistence: non-persistent
    refresh: {source: warehouse, sql: SELECT CURRENT_DATE - 1}
  BATCH:
    description: The next batch to post.
    type: numeric
    refresh:
      source: warehouse
      sql: SELECT COALESCE(MAX(batch), 0) + 1 FROM ledger
  LAST_BATCH:
    description: The newest batch that has arrived.
    type: numeric
    persistence: last-value
    refresh:
      source: warehouse
      sql: SELECT MAX(batch) FROM journal
  EUR_USD:
    description: Dollars for one euro on the posting date.
    type: numeric
    refresh:
      source: warehouse
      sql: SELECT usd FROM exchange_rates WHERE day = CURRENT_DATE - 1
      schedules:
        - {context: PROD, cron: "15 6 * * *"}
  TOLERANCE:
    description: A batch whose amounts are further than this from balancing stops the run.
    type: numeric
    default: 0.05
    drift: must-match
  EXPORT_FOLDER:
    description: Where the auditors collect the ledger. DEV must never write there.
    drift: must-differ

jobs:
  POST_LEDGER:
    description: Posts every batch that has arrived. A rerun posts the same batches with the same rate.
    parameters: [TOLERANCE]
    schedules:
      - {context: PROD, cron: "30 6 * * *"}
    steps:
      - refresh: POSTING_DATE
      - refresh: EUR_USD
      - refresh: BATCH
      - refresh: LAST_BATCH
      - while: BATCH <= ${LAST_BATCH}
        do:
          # ODI's own way of writing a reference works too. Keep it in a block, or in quotes,
          # because YAML takes a space and a hash for the start of a comment.
          - capture: |
              SELECT ABS(COALESCE(SUM(amount), 0)) AS IMBALANCE FROM journal WHERE batch = #BATCH
            source: warehouse
          - if: IMBALANCE > ${TOLERANCE}
            then:
              - fail: Batch ${BATCH} is out of balance by ${IMBALANCE}.
          - name: Post the batch
            source: warehouse
            sql:
              - DELETE FROM ledger WHERE batch = ${BATCH}
              - |
                INSERT INTO ledger (batch, account, posted_on, eur, usd)
                SELECT batch, account, #FINANCE.POSTING_DATE, SUM(amount), ROUND(SUM(amount) * #EUR_USD, 2)
                FROM journal WHERE batch = #BATCH GROUP BY batch, account
          - increment: BATCH
      - log: The ledger of ${POSTING_DATE} is ready for ${EXPORT_FOLDER}.
