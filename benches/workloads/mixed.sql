-- Statements for which more workers do little: tiny ones, serial writes, a single partition and a hot key.

CREATE TABLE counter (n INT PRIMARY KEY);
-- load: counter generate 150000

CREATE TABLE devices (id BIGINT PRIMARY KEY, model INT NOT NULL, site INT NOT NULL) PARTITION BY HASH (id) PARTITIONS 8;
INSERT INTO devices SELECT n, n % 13, n % 40 FROM counter WHERE n <= 400;
-- One device sends nine readings in ten.
CREATE TABLE readings (id BIGINT PRIMARY KEY, device BIGINT NOT NULL, level DECIMAL(8,2) NOT NULL)
  PARTITION BY HASH (id) PARTITIONS 8;
INSERT INTO readings SELECT n, CASE WHEN n % 10 = 0 THEN n * 7 % 397 + 1 ELSE 5 END, n * 61 % 9973 / 10 FROM counter;
CREATE TABLE alarms (id BIGINT AUTO_INCREMENT PRIMARY KEY, device BIGINT NOT NULL, level DECIMAL(8,2) NOT NULL)
  PARTITION BY HASH (id) PARTITIONS 8;
CREATE TABLE latest (id BIGINT PRIMARY KEY, level DECIMAL(8,2) NOT NULL);
CREATE TABLE history (id BIGINT PRIMARY KEY, device BIGINT NOT NULL, level DECIMAL(8,2) NOT NULL)
  PARTITION BY HASH (id) PARTITIONS 8;

-- name: tiny_count
SELECT model, COUNT(*) FROM devices GROUP BY model;
-- name: tiny_join
SELECT COUNT(*) FROM devices a JOIN devices b ON a.site = b.id;
-- name: tiny_update
UPDATE devices SET site = site + 1 WHERE model = 3;
-- name: serial_insert
INSERT INTO alarms SELECT id, device, level FROM readings WHERE level > 850;
-- name: upsert_one_partition
INSERT INTO latest SELECT id, level FROM readings WHERE level < 100 ON DUPLICATE KEY UPDATE level = VALUES(level);
-- name: hot_key
SELECT /*+ LEADING(d r) USE_HASH(r) PQ_DISTRIBUTE(r HASH HASH) */ COUNT(*), SUM(r.level * d.model)
FROM devices d JOIN readings r ON r.device = d.id;
-- name: ordinary_insert
INSERT INTO history SELECT id, device, level FROM readings WHERE level < 200;
