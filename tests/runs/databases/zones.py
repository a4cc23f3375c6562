"""A zone with summer time, for a MariaDB whose zone tables are empty."""

SPRING, AUTUMN = 1678604400, 1699164000  # New York's changes in 2023
EASTERN = [
    "REPLACE INTO mysql.time_zone VALUES (1, 'N')",
    "REPLACE INTO mysql.time_zone_name VALUES ('Eastern', 1)",
    "REPLACE INTO mysql.time_zone_transition_type VALUES (1, 0, -18000, 0, 'S'), (1, 1, -14400, 1, 'D')",
    f"REPLACE INTO mysql.time_zone_transition VALUES (1, {SPRING}, 1), (1, {AUTUMN}, 0)",
]
