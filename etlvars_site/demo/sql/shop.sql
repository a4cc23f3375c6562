-- Made-up orders. The view shows each one once its time has come, so new orders keep arriving.
CREATE TABLE planned_orders AS
SELECT row_number() OVER (ORDER BY day, n) AS id,
       (CURRENT_DATE + day + interval '1 day' * n / (total + 1))::timestamptz AS placed_at,
       (ARRAY['web', 'web', 'web', 'app', 'app', 'phone'])[1 + abs(hashint4(day * 997 + n) % 6)] AS channel,
       (9 + abs(hashint4(day * 499 + n) % 24000) / 100.0)::numeric(10, 2) AS amount
FROM generate_series(-181, 120) AS day,
     LATERAL (
         SELECT 50 + day / 6 + abs(hashint4(day) % 25)
                + CASE WHEN extract(isodow FROM CURRENT_DATE + day) > 5 THEN 30 ELSE 0 END
                + CASE WHEN day BETWEEN -45 AND -41 THEN 280 ELSE 0 END AS total  -- a sale
     ) AS daily,
     generate_series(1, total) AS n;

ALTER TABLE planned_orders ADD PRIMARY KEY (id);

CREATE VIEW orders AS SELECT * FROM planned_orders WHERE placed_at <= now();
