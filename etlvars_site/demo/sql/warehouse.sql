-- The tables of the three examples, with made-up rows.
CREATE TABLE exchange_rates (day date PRIMARY KEY, usd numeric(6, 4) NOT NULL);

INSERT INTO exchange_rates
SELECT DATE '2023-01-01' + n, 1.09 + 0.04 * sin(n / 47.0) + 0.012 * sin(n / 7.3) + hashint4(n) % 40 / 10000.0
FROM generate_series(0, CURRENT_DATE + 400 - DATE '2023-01-01') AS n;

-- ORDERS
CREATE TABLE orders (id bigint PRIMARY KEY, placed_at timestamptz, channel text, amount numeric(10, 2));
CREATE TABLE receipts (at timestamptz DEFAULT now(), shop text, after_id bigint, last_id bigint, signature text);

-- FINANCE: two balanced batches arrive each day.
CREATE TABLE planned_journal AS
SELECT batch, CURRENT_DATE - 181 + (batch + 1) / 2 AS arrived_on, account, share * (1000 + abs(hashint4(batch) % 9000)) AS amount
FROM generate_series(1, 600) AS batch,
     (VALUES ('receivables', 1.19), ('revenue', -1.00), ('tax', -0.19)) AS line (account, share);

CREATE VIEW journal AS SELECT * FROM planned_journal WHERE arrived_on <= CURRENT_DATE;

CREATE TABLE ledger (
    batch integer, account text, posted_on date NOT NULL, eur numeric NOT NULL, usd numeric NOT NULL,
    PRIMARY KEY (batch, account)
);

INSERT INTO ledger
SELECT batch, account, arrived_on - 1, amount, ROUND(amount * usd, 2)
FROM journal JOIN exchange_rates ON day = arrived_on - 1 WHERE arrived_on < CURRENT_DATE - 1;

-- RETAIL
CREATE VIEW till_receipts AS
SELECT day, store, (4 + abs(hashtext(day || store || n) % 9000) / 100.0)::numeric(10, 2) AS amount
FROM (SELECT DATE '2023-01-01' + n AS day FROM generate_series(0, CURRENT_DATE - DATE '2023-01-01') AS n) AS days,
     unnest(ARRAY['harbour', 'old-town', 'station', 'airport']) AS store,
     generate_series(1, 30) AS n;

CREATE TABLE daily_sales (
    day date PRIMARY KEY,
    net_eur numeric NOT NULL,
    usd_rate numeric NOT NULL,
    load_order bigint GENERATED ALWAYS AS IDENTITY
);
