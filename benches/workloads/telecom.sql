-- A phone company's billing run: a schema that shares nothing with the standard set or the calibration.

CREATE TABLE counter (n INT PRIMARY KEY);
-- load: counter generate 150000

CREATE TABLE tariffs (id INT PRIMARY KEY, title VARCHAR(20) NOT NULL, per_minute DECIMAL(6,3) NOT NULL);
INSERT INTO tariffs SELECT n, CONCAT('tariff ', n), n / 100 FROM counter WHERE n <= 12;

CREATE TABLE subscribers (
  id BIGINT PRIMARY KEY, phone VARCHAR(16) NOT NULL, tariff INT NOT NULL, city VARCHAR(24) NOT NULL,
  balance DECIMAL(10,2) NOT NULL, joined DATE NOT NULL
) PARTITION BY HASH (id) PARTITIONS 12;
INSERT INTO subscribers
SELECT n, CONCAT('+3155', 1000000 + n * 37), n % 12 + 1, CONCAT('city ', n * 17 % 240), n * 53 % 9001 / 100,
       DATE_ADD(DATE '2018-01-01', INTERVAL n * 7 % 2500 DAY)
FROM counter WHERE n <= 30000;

CREATE TABLE calls (
  id BIGINT PRIMARY KEY, caller BIGINT NOT NULL, callee VARCHAR(16) NOT NULL, made DATE NOT NULL, seconds INT NOT NULL,
  tower INT NOT NULL, charge DECIMAL(10,3) NOT NULL
) PARTITION BY HASH (id) PARTITIONS 12;
INSERT INTO calls
SELECT n, n * 6151 % 30000 + 1, CONCAT('+3155', 1000000 + n * 389 % 900001),
       DATE_ADD(DATE '2025-01-01', INTERVAL n * 11 % 90 DAY), n * 769 % 1801, n * 193 % 3001, 0
FROM counter;

CREATE TABLE invoices (subscriber BIGINT PRIMARY KEY, calls INT NOT NULL, total DECIMAL(14,3) NOT NULL)
  PARTITION BY HASH (subscriber) PARTITIONS 12;
CREATE TABLE long_calls (id BIGINT PRIMARY KEY, caller BIGINT NOT NULL, callee VARCHAR(16) NOT NULL, made DATE NOT NULL)
  PARTITION BY HASH (id) PARTITIONS 12;
CREATE INDEX long_calls_made ON long_calls (made) LOCAL;

-- name: traffic
SELECT made, COUNT(*), SUM(seconds), MAX(seconds) FROM calls GROUP BY made ORDER BY made;
-- name: busiest_towers
SELECT tower, SUM(seconds) AS load_seconds FROM calls WHERE callee LIKE '%7' OR seconds > 60
GROUP BY tower ORDER BY load_seconds DESC, tower LIMIT 20;
-- name: minutes_by_city
SELECT s.city, SUM(c.seconds) / 60 FROM subscribers s JOIN calls c ON c.caller = s.id GROUP BY s.city;
-- name: invoice
INSERT INTO invoices
SELECT s.id, COUNT(*), SUM(c.seconds * t.per_minute)
FROM tariffs t JOIN subscribers s ON s.tariff = t.id JOIN calls c ON c.caller = s.id GROUP BY s.id;
-- name: rate
UPDATE calls c JOIN subscribers s ON c.caller = s.id SET c.charge = c.seconds / 100 + 1 WHERE s.tariff <= 2;
-- name: keep_long_calls
INSERT INTO long_calls SELECT id, caller, callee, made FROM calls WHERE seconds > 1500;
-- name: monthly_fee
UPDATE subscribers SET balance = balance - 9.50 WHERE joined < DATE '2023-01-01';
-- name: purge
DELETE FROM calls WHERE made < DATE '2025-01-15';
