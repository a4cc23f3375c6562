# Talend's usual incremental load: read MAX(id) from the warehouse, copy the newer rows from another database.
# Its tables are in ../sql/. Change the URLs, then: etlvars apply orders.yaml
project: ORDERS
name: Web shop orders
description: Copies new orders from the shop into the warehouse. Modelled on a Talend job.

contexts:
  DEV: {timezone: Europe/Berlin}
  PROD: {timezone: Europe/Berlin, protected: true}

sources:
  shop:
    DEV: postgresql://etl@localhost/shop_dev
    PROD: postgresql://etl@localhost/shop_prod   # or {env: SHOP_PROD_URL}, to keep a password out of the file
  warehouse:
    DEV: postgresql://etl@localhost/warehouse_dev
    PROD: postgresql://etl@localhost/warehouse_prod

variables:
  MAX_ID:
    description: The newest order in the warehouse. It is stored only when a load succeeds.
    type: numeric
    watermark: true
    default: 0
    max_age: 26 hours
    refresh: {source: warehouse, sql: SELECT MAX(id) FROM orders, on_empty: default}
  BATCH_SIZE:
    description: The most orders that one load copies.
    type: numeric
    default: 500
    drift: must-match
  SKIPPED_CHANNEL:
    description: Orders from this channel stay out of the warehouse.
    default: internal-test
  SHOP_HOST:
    description: The shop that the orders come from.
    drift: must-differ
  SHOP_API_KEY:
    description: Signs each load's receipt.
    secret: true

jobs:
  NEW_ORDERS:
    description: Copies the orders above the watermark.
    parameters: [BATCH_SIZE]
    schedules:
      - {context: PROD, cron: "30 * * * *"}
    steps:
      - refresh: MAX_ID
      # A run variable, like Talend's globalMap: it lasts for this run and is never stored.
      - set: PREVIOUS_ID
        to: ${MAX_ID}
      - name: Copy the new orders
        copy: |
          SELECT id, placed_at, channel, amount FROM orders
          WHERE id > ${MAX_ID} AND channel <> ${SKIPPED_CHANNEL}
          ORDER BY id LIMIT ${BATCH_SIZE}
        source: shop
        target: warehouse
        table: orders
        retries: 2
      - refresh: MAX_ID
      - name: Write a receipt
        sql: |
          INSERT INTO receipts (shop, after_id, last_id, signature)
          VALUES (${SHOP_HOST}, ${PREVIOUS_ID}, ${MAX_ID}, md5('${SHOP_API_KEY}:${MAX_ID}'))
        source: warehouse
