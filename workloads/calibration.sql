-- What `pxtune calibrate` times. Each statement leans on one or two kinds of work, and the hints hold both engines to
-- one plan. Those named check_* are left out of the fit, and show its error.

CREATE TABLE numbers (id INT PRIMARY KEY);
-- load: numbers generate 200000

CREATE TABLE facts (
  id BIGINT PRIMARY KEY, member INT NOT NULL, kind INT NOT NULL, pair INT NOT NULL, amount DECIMAL(12,2) NOT NULL,
  rate DECIMAL(6,2) NOT NULL, units INT NOT NULL, day DATE NOT NULL, label VARCHAR(20) NOT NULL, note VARCHAR(60) NOT NULL
) PARTITION BY HASH (id) PARTITIONS 8;
INSERT INTO facts
SELECT id, id * 7919 % 20011, id % 7, id * 104729 % 100003, id * 31 % 99991 / 100, id % 97 / 100, id % 53,
       DATE_ADD(DATE '2020-01-01', INTERVAL id * 13 % 1500 DAY), CONCAT('kind ', id % 11),
       CONCAT('note ', id * 7919 % 100003, ' on row ', id)
FROM numbers;

CREATE TABLE members (id BIGINT PRIMARY KEY, code INT NOT NULL, region INT NOT NULL, name VARCHAR(30) NOT NULL)
  PARTITION BY HASH (id) PARTITIONS 8;
INSERT INTO members SELECT id, id * 131 % 20011, id % 9, CONCAT('member ', id) FROM numbers WHERE id <= 20000;
CREATE TABLE pairs (id BIGINT PRIMARY KEY, code INT NOT NULL, weight INT NOT NULL) PARTITION BY HASH (id) PARTITIONS 8;
INSERT INTO pairs SELECT id, id * 977 % 100003, id % 100 FROM numbers WHERE id <= 100000;
CREATE TABLE few (id BIGINT PRIMARY KEY, kind INT NOT NULL) PARTITION BY HASH (id) PARTITIONS 8;
INSERT INTO few SELECT id, id % 7 FROM numbers WHERE id <= 32;

-- Writes have tables of their own, as rolled-back rows slow later scans.
CREATE TABLE narrow (id BIGINT PRIMARY KEY, code INT NOT NULL, units INT NOT NULL) PARTITION BY HASH (id) PARTITIONS 8;
INSERT INTO narrow SELECT id, member, units FROM facts WHERE id <= 24000;
CREATE TABLE wide (
  id BIGINT PRIMARY KEY, member INT NOT NULL, kind INT NOT NULL, pair INT NOT NULL, amount DECIMAL(12,2) NOT NULL,
  rate DECIMAL(6,2) NOT NULL, units INT NOT NULL, day DATE NOT NULL, label VARCHAR(20) NOT NULL, note VARCHAR(60) NOT NULL
) PARTITION BY HASH (id) PARTITIONS 8;
INSERT INTO wide SELECT * FROM facts WHERE id <= 24000;
CREATE TABLE with_local (id BIGINT PRIMARY KEY, code INT NOT NULL, units INT NOT NULL) PARTITION BY HASH (id) PARTITIONS 8;
CREATE INDEX with_local_code ON with_local (code) LOCAL;
INSERT INTO with_local SELECT * FROM narrow WHERE id <= 12000;
CREATE TABLE with_global (id BIGINT PRIMARY KEY, code INT NOT NULL, units INT NOT NULL) PARTITION BY HASH (id) PARTITIONS 8;
CREATE INDEX with_global_code ON with_global (code) GLOBAL PARTITION BY HASH (code) PARTITIONS 8;
INSERT INTO with_global SELECT * FROM narrow WHERE id <= 12000;
CREATE TABLE empty_narrow (id BIGINT PRIMARY KEY, code INT NOT NULL, units INT NOT NULL) PARTITION BY HASH (id) PARTITIONS 8;
CREATE TABLE empty_wide (
  id BIGINT PRIMARY KEY, member INT NOT NULL, kind INT NOT NULL, pair INT NOT NULL, amount DECIMAL(12,2) NOT NULL,
  rate DECIMAL(6,2) NOT NULL, units INT NOT NULL, day DATE NOT NULL, label VARCHAR(20) NOT NULL, note VARCHAR(60) NOT NULL
) PARTITION BY HASH (id) PARTITIONS 8;
CREATE TABLE children (id BIGINT PRIMARY KEY, parent BIGINT NOT NULL, FOREIGN KEY (parent) REFERENCES members (id))
  PARTITION BY HASH (id) PARTITIONS 8;

-- name: tiny_scan
SELECT SUM(kind) FROM few;
-- name: tiny_group
SELECT kind, COUNT(*) FROM few GROUP BY kind;
-- name: tiny_join
SELECT /*+ LEADING(a b) USE_HASH(b) PQ_DISTRIBUTE(b HASH HASH) NO_PX_JOIN_FILTER(b) */ COUNT(*)
FROM few a JOIN few b ON a.kind = b.kind;
-- name: tiny_update
UPDATE few SET kind = kind + 1 WHERE kind = 3;

-- name: scan_one_column
SELECT SUM(units) FROM facts;
-- name: scan_many_columns
SELECT MAX(member), MAX(kind), MAX(pair), MAX(amount), MAX(rate), MAX(units), MAX(day), MAX(label) FROM facts;
-- name: filter
SELECT COUNT(*) FROM facts WHERE units < 40 AND day >= DATE '2020-06-01' AND rate BETWEEN 0.05 AND 0.9;
-- name: arithmetic
SELECT SUM(amount * (1 - rate)), SUM(amount * (1 + rate) * units), SUM(amount * rate + units) FROM facts;
-- name: functions
SELECT COUNT(*) FROM facts WHERE note LIKE '%7 on%' OR UPPER(SUBSTRING(note, 6, 3)) = '123' OR YEAR(day) = 2021;
-- name: return_rows
SELECT id, member, amount, day, label FROM facts WHERE units < 6;
-- name: few_groups
SELECT label, kind, COUNT(*), SUM(amount) FROM facts GROUP BY label, kind;
-- name: many_groups
SELECT COUNT(*), MAX(total) FROM (SELECT pair, SUM(units) AS total FROM facts GROUP BY pair) x;
-- name: sort
SELECT pair FROM facts WHERE units < 16 ORDER BY amount, pair;

-- name: join_broadcast
SELECT /*+ LEADING(m f) USE_HASH(f) PQ_DISTRIBUTE(f BROADCAST NONE) NO_PX_JOIN_FILTER(f) */ SUM(f.units + m.region)
FROM members m JOIN facts f ON f.member = m.code;
-- name: join_few_matches
SELECT /*+ LEADING(m f) USE_HASH(f) PQ_DISTRIBUTE(f HASH HASH) NO_PX_JOIN_FILTER(f) */ SUM(f.units + m.region)
FROM members m JOIN facts f ON f.member = m.code WHERE m.region = 0;
-- name: join_wide_rows
SELECT /*+ LEADING(m f) USE_HASH(f) PQ_DISTRIBUTE(f HASH HASH) NO_PX_JOIN_FILTER(f) */
       MAX(f.amount + m.region), MAX(f.rate), MAX(f.day), MAX(f.label), MAX(f.note), MAX(m.name)
FROM members m JOIN facts f ON f.member = m.code;
-- name: join_large_build
SELECT /*+ LEADING(f p) USE_HASH(p) PQ_DISTRIBUTE(p HASH HASH) NO_PX_JOIN_FILTER(p) */ SUM(f.units + p.weight)
FROM facts f JOIN pairs p ON p.code = f.pair WHERE p.weight < 20;
-- name: join_twice
SELECT /*+ LEADING(m (p f)) USE_HASH(f) USE_HASH((p f)) PQ_DISTRIBUTE(f HASH HASH) PQ_DISTRIBUTE((p f) HASH HASH)
           NO_PX_JOIN_FILTER(f) NO_PX_JOIN_FILTER((p f)) */ SUM(f.units + p.weight + m.region)
FROM members m JOIN facts f ON f.member = m.code JOIN pairs p ON p.code = f.pair;

-- name: insert_narrow
INSERT INTO empty_narrow SELECT * FROM narrow;
-- name: insert_wide
INSERT INTO empty_wide SELECT * FROM wide WHERE units < 36;
-- name: update_narrow
UPDATE narrow SET units = units + 1 WHERE units < 27;
-- name: update_wide
UPDATE wide SET amount = amount + 1, units = units + 1 WHERE units < 27;
-- name: delete_narrow
DELETE FROM narrow WHERE units < 27;
-- name: delete_wide
DELETE FROM wide WHERE units < 27;
-- name: update_local_index
UPDATE with_local SET code = code + 1 WHERE units < 27;
-- name: insert_global_index
INSERT INTO with_global SELECT id + 100000, code, units FROM narrow WHERE units < 27;
-- name: insert_with_conflicts
INSERT IGNORE INTO empty_narrow SELECT id + 1, code, units FROM narrow WHERE units < 18;
-- name: insert_with_foreign_key
INSERT INTO children SELECT id, code % 20000 + 1 FROM narrow WHERE units < 12;

-- name: check_report
SELECT label, COUNT(*), SUM(amount * rate), MIN(day) FROM facts WHERE day < DATE '2023-01-01' GROUP BY label ORDER BY label;
-- name: check_top
SELECT member, SUM(amount) AS total FROM facts GROUP BY member ORDER BY total DESC, member LIMIT 10;
-- name: check_join
SELECT m.region, COUNT(*), SUM(f.amount) FROM members m JOIN facts f ON f.member = m.code WHERE f.units > 10 GROUP BY m.region;
-- name: check_tiny
SELECT COUNT(*) FROM members WHERE region = 3;
-- name: check_join_insert
INSERT INTO empty_narrow SELECT f.id, m.region, f.units FROM members m JOIN facts f ON f.member = m.code WHERE f.units < 4;
-- name: check_join_update
UPDATE wide w JOIN members m ON w.member = m.code SET w.units = w.units + m.region + 1 WHERE m.region < 4;
-- name: check_delete_indexed
DELETE FROM with_global WHERE units < 36;
-- name: check_insert_indexed
INSERT INTO with_local SELECT id + 100000, member, units FROM wide WHERE kind < 4;
