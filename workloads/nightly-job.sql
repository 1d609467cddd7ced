-- A nightly job of six steps, each of which needs what the one before it wrote. Sweep it with --chain.
-- Each `today` line says what the step takes in production now: 50 minutes in all.

CREATE TABLE customer (
  c_custkey BIGINT NOT NULL,
  c_name VARCHAR(25) NOT NULL,
  c_address VARCHAR(40) NOT NULL,
  c_nationkey INT NOT NULL,
  c_phone VARCHAR(15) NOT NULL,
  c_acctbal DECIMAL(15,2) NOT NULL,
  c_mktsegment VARCHAR(10) NOT NULL,
  c_comment VARCHAR(117) NOT NULL,
  PRIMARY KEY (c_custkey)
) PARTITION BY HASH (c_custkey) PARTITIONS 16;

CREATE TABLE orders (
  o_orderkey BIGINT NOT NULL,
  o_custkey BIGINT NOT NULL,
  o_orderstatus VARCHAR(1) NOT NULL,
  o_totalprice DECIMAL(15,2) NOT NULL,
  o_orderdate DATE NOT NULL,
  o_orderpriority VARCHAR(15) NOT NULL,
  o_clerk VARCHAR(15) NOT NULL,
  o_shippriority INT NOT NULL,
  o_comment VARCHAR(79) NOT NULL,
  PRIMARY KEY (o_orderkey)
) PARTITION BY KEY (o_orderkey) PARTITIONS 16;

CREATE TABLE open_orders (
  order_id BIGINT NOT NULL,
  customer_id BIGINT NOT NULL,
  segment VARCHAR(10) NOT NULL,
  amount DECIMAL(15,2) NOT NULL,
  PRIMARY KEY (order_id)
) PARTITION BY KEY (order_id) PARTITIONS 16;

-- load: customer tpch
-- load: orders tpch

-- What last night's run left.
INSERT INTO open_orders SELECT o_orderkey, o_custkey, 'old', o_totalprice FROM orders WHERE o_orderstatus = 'F';

-- name: clear
-- today: 2s
TRUNCATE TABLE open_orders;

-- name: fill
-- today: 17m 58s dop 2
INSERT /*+ ENABLE_PARALLEL_DML PARALLEL(2) */ INTO open_orders
SELECT o_orderkey, o_custkey, 'new', o_totalprice FROM orders WHERE o_orderdate >= DATE '1993-01-01';

-- name: classify
-- today: 16m dop 2
UPDATE /*+ ENABLE_PARALLEL_DML PARALLEL(2) */ open_orders o JOIN customer c ON c.c_custkey = o.customer_id
SET o.segment = c.c_mktsegment
WHERE c.c_acctbal > 0;

-- name: prune
-- today: 4m dop 1
DELETE FROM open_orders WHERE segment = 'new' OR amount < 20000;

-- name: summarise
-- today: 7m dop 1
CREATE TABLE customer_totals AS
SELECT customer_id, segment, COUNT(*) AS orders, SUM(amount) AS total FROM open_orders GROUP BY customer_id, segment;

-- name: index_totals
-- today: 5m dop 1
CREATE INDEX totals_by_size ON customer_totals (segment, total);
