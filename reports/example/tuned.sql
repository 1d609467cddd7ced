-- The standard set: single-table, join, global-index and right-deep queries and writes.
-- OceanBase, MySQL mode. Seven TPC-H tables (columns in generator order), then four empty targets.
-- Order keys are partitioned by KEY: TPC-H uses 8 of every 32, so HASH (a modulus) leaves half the partitions empty.

CREATE TABLE region (
  r_regionkey INT NOT NULL,
  r_name VARCHAR(25) NOT NULL,
  r_comment VARCHAR(152) NOT NULL,
  PRIMARY KEY (r_regionkey)
);

CREATE TABLE nation (
  n_nationkey INT NOT NULL,
  n_name VARCHAR(25) NOT NULL,
  n_regionkey INT NOT NULL,
  n_comment VARCHAR(152) NOT NULL,
  PRIMARY KEY (n_nationkey)
);

CREATE TABLE supplier (
  s_suppkey BIGINT NOT NULL,
  s_name VARCHAR(25) NOT NULL,
  s_address VARCHAR(40) NOT NULL,
  s_nationkey INT NOT NULL,
  s_phone VARCHAR(15) NOT NULL,
  s_acctbal DECIMAL(15,2) NOT NULL,
  s_comment VARCHAR(101) NOT NULL,
  PRIMARY KEY (s_suppkey)
);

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

CREATE TABLE part (
  p_partkey BIGINT NOT NULL,
  p_name VARCHAR(55) NOT NULL,
  p_mfgr VARCHAR(25) NOT NULL,
  p_brand VARCHAR(10) NOT NULL,
  p_type VARCHAR(25) NOT NULL,
  p_size INT NOT NULL,
  p_container VARCHAR(10) NOT NULL,
  p_retailprice DECIMAL(15,2) NOT NULL,
  p_comment VARCHAR(23) NOT NULL,
  PRIMARY KEY (p_partkey)
) PARTITION BY HASH (p_partkey) PARTITIONS 16;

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

CREATE TABLE lineitem (
  l_orderkey BIGINT NOT NULL,
  l_partkey BIGINT NOT NULL,
  l_suppkey BIGINT NOT NULL,
  l_linenumber INT NOT NULL,
  l_quantity DECIMAL(15,2) NOT NULL,
  l_extendedprice DECIMAL(15,2) NOT NULL,
  l_discount DECIMAL(15,2) NOT NULL,
  l_tax DECIMAL(15,2) NOT NULL,
  l_returnflag VARCHAR(1) NOT NULL,
  l_linestatus VARCHAR(1) NOT NULL,
  l_shipdate DATE NOT NULL,
  l_commitdate DATE NOT NULL,
  l_receiptdate DATE NOT NULL,
  l_shipinstruct VARCHAR(25) NOT NULL,
  l_shipmode VARCHAR(10) NOT NULL,
  l_comment VARCHAR(44) NOT NULL,
  PRIMARY KEY (l_orderkey, l_linenumber)
) PARTITION BY KEY (l_orderkey) PARTITIONS 16;

CREATE TABLE lineitem_archive (
  orderkey BIGINT NOT NULL,
  linenumber INT NOT NULL,
  partkey BIGINT NOT NULL,
  quantity DECIMAL(15,2) NOT NULL,
  price DECIMAL(15,2) NOT NULL,
  shipdate DATE NOT NULL,
  shipmode VARCHAR(10) NOT NULL,
  PRIMARY KEY (orderkey, linenumber)
) PARTITION BY KEY (orderkey) PARTITIONS 16;

CREATE TABLE customer_orders (
  orderkey BIGINT NOT NULL,
  custkey BIGINT NOT NULL,
  custname VARCHAR(25) NOT NULL,
  nationkey INT NOT NULL,
  totalprice DECIMAL(15,2) NOT NULL,
  orderdate DATE NOT NULL,
  PRIMARY KEY (orderkey)
) PARTITION BY KEY (orderkey) PARTITIONS 16;

CREATE TABLE orders_indexed (
  orderkey BIGINT NOT NULL,
  custkey BIGINT NOT NULL,
  totalprice DECIMAL(15,2) NOT NULL,
  orderdate DATE NOT NULL,
  PRIMARY KEY (orderkey)
) PARTITION BY KEY (orderkey) PARTITIONS 16;

CREATE INDEX orders_indexed_custkey ON orders_indexed (custkey) GLOBAL PARTITION BY HASH (custkey) PARTITIONS 16;

CREATE TABLE sales (
  orderkey BIGINT NOT NULL,
  linenumber INT NOT NULL,
  custkey BIGINT NOT NULL,
  regionkey INT NOT NULL,
  nationname VARCHAR(25) NOT NULL,
  orderdate DATE NOT NULL,
  revenue DECIMAL(18,4) NOT NULL,
  PRIMARY KEY (orderkey, linenumber)
) PARTITION BY KEY (orderkey) PARTITIONS 16;

-- load: region tpch
-- load: nation tpch
-- load: supplier tpch
-- load: customer tpch
-- load: part tpch
-- load: orders tpch
-- load: lineitem tpch

-- name: scan
SELECT /*+ PARALLEL(20) */ l_returnflag, l_linestatus, COUNT(*), SUM(l_quantity), SUM(l_extendedprice),
       SUM(l_extendedprice * (1 - l_discount)),
       SUM(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
       MIN(l_shipdate), MAX(l_shipdate)
FROM lineitem
WHERE l_shipdate <= DATE '1998-09-02'
GROUP BY l_returnflag, l_linestatus
ORDER BY l_returnflag, l_linestatus;

-- name: filter
SELECT /*+ PARALLEL(20) */ COUNT(*), SUM(l_extendedprice * l_discount)
FROM lineitem
WHERE l_shipdate >= DATE '1994-01-01' AND l_discount BETWEEN 0.02 AND 0.09 AND l_quantity < 40;

-- name: insert
INSERT /*+ ENABLE_PARALLEL_DML PARALLEL(15) */ INTO lineitem_archive (orderkey, linenumber, partkey, quantity, price, shipdate, shipmode)
SELECT l_orderkey, l_linenumber, l_partkey, l_quantity, l_extendedprice, l_shipdate, l_shipmode
FROM lineitem
WHERE l_shipdate < DATE '1994-01-01';

-- name: update
UPDATE /*+ ENABLE_PARALLEL_DML PARALLEL(15) */ lineitem
SET l_quantity = l_quantity + 1, l_discount = l_discount + 0.01
WHERE l_shipdate >= DATE '1997-01-01';

-- name: delete
DELETE /*+ ENABLE_PARALLEL_DML PARALLEL(10) */ FROM lineitem
WHERE l_shipdate < DATE '1994-01-01';

-- name: join_select
SELECT /*+ PARALLEL(20) */ p.p_mfgr, COUNT(*), SUM(l.l_quantity), SUM(l.l_extendedprice * (1 - l.l_discount))
FROM part p
JOIN lineitem l ON l.l_partkey = p.p_partkey
WHERE l.l_shipdate >= DATE '1994-01-01'
GROUP BY p.p_mfgr
ORDER BY p.p_mfgr;

-- name: join_insert
INSERT /*+ ENABLE_PARALLEL_DML PARALLEL(20) */ INTO customer_orders (orderkey, custkey, custname, nationkey, totalprice, orderdate)
SELECT o.o_orderkey, c.c_custkey, c.c_name, c.c_nationkey, o.o_totalprice, o.o_orderdate
FROM customer c
JOIN orders o ON o.o_custkey = c.c_custkey
WHERE c.c_acctbal > 0;

-- name: join_update
UPDATE /*+ ENABLE_PARALLEL_DML PARALLEL(20) */ orders o
JOIN customer c ON o.o_custkey = c.c_custkey
SET o.o_totalprice = o.o_totalprice + CASE
      WHEN c.c_mktsegment = 'BUILDING' THEN 30.00
      WHEN c.c_mktsegment = 'MACHINERY' THEN 20.50
      ELSE 10.25 END
WHERE c.c_acctbal > 2000;

-- name: join_delete
DELETE /*+ ENABLE_PARALLEL_DML PARALLEL(15) */ o
FROM orders o
JOIN customer c ON o.o_custkey = c.c_custkey
WHERE c.c_acctbal < 4500;

-- name: global_index
INSERT /*+ ENABLE_PARALLEL_DML PARALLEL(15) */ INTO orders_indexed (orderkey, custkey, totalprice, orderdate)
SELECT o_orderkey, o_custkey, o_totalprice, o_orderdate
FROM orders
WHERE o_orderdate >= DATE '1993-01-01';

-- name: right_deep_select
SELECT /*+ PARALLEL(15) LEADING(n (c (o l))) USE_HASH(l) USE_HASH((o l)) USE_HASH((c o l)) PQ_DISTRIBUTE(l HASH HASH) PQ_DISTRIBUTE((o l) HASH HASH) PQ_DISTRIBUTE((c o l) BROADCAST NONE) NO_PX_JOIN_FILTER(l) NO_PX_JOIN_FILTER((o l)) NO_PX_JOIN_FILTER((c o l)) */
       n.n_name, COUNT(*), SUM(l.l_extendedprice * (1 - l.l_discount))
FROM nation n
JOIN customer c ON c.c_nationkey = n.n_nationkey
JOIN orders o ON o.o_custkey = c.c_custkey
JOIN lineitem l ON l.l_orderkey = o.o_orderkey
WHERE n.n_regionkey <= 2 AND o.o_orderdate >= DATE '1993-01-01'
GROUP BY n.n_name
ORDER BY n.n_name;

-- name: right_deep_insert
INSERT /*+ ENABLE_PARALLEL_DML PARALLEL(15) */ INTO sales (orderkey, linenumber, custkey, regionkey, nationname, orderdate, revenue)
SELECT /*+ LEADING(n (c (o l))) USE_HASH(l) USE_HASH((o l)) USE_HASH((c o l))
           PQ_DISTRIBUTE(l HASH HASH) PQ_DISTRIBUTE((o l) HASH HASH) PQ_DISTRIBUTE((c o l) BROADCAST NONE)
           NO_PX_JOIN_FILTER(l) NO_PX_JOIN_FILTER((o l)) NO_PX_JOIN_FILTER((c o l)) */
       l.l_orderkey, l.l_linenumber, c.c_custkey, n.n_regionkey, n.n_name, o.o_orderdate,
       l.l_extendedprice * (1 - l.l_discount)
FROM nation n
JOIN customer c ON c.c_nationkey = n.n_nationkey
JOIN orders o ON o.o_custkey = c.c_custkey
JOIN lineitem l ON l.l_orderkey = o.o_orderkey
WHERE n.n_regionkey <= 1 AND o.o_orderdate >= DATE '1994-01-01';

-- name: right_deep_update
UPDATE /*+ ENABLE_PARALLEL_DML PARALLEL(15) LEADING(n (c (o l))) USE_HASH(l) USE_HASH((o l)) USE_HASH((c o l)) PQ_DISTRIBUTE(l HASH HASH) PQ_DISTRIBUTE((o l) HASH HASH) PQ_DISTRIBUTE((c o l) BROADCAST NONE) NO_PX_JOIN_FILTER(l) NO_PX_JOIN_FILTER((o l)) NO_PX_JOIN_FILTER((c o l)) */
       nation n
JOIN customer c ON c.c_nationkey = n.n_nationkey
JOIN orders o ON o.o_custkey = c.c_custkey
JOIN lineitem l ON l.l_orderkey = o.o_orderkey
SET l.l_tax = l.l_tax + CASE WHEN n.n_regionkey = 0 THEN 0.01 ELSE 0.02 END
WHERE n.n_regionkey <= 1 AND o.o_orderdate >= DATE '1994-01-01';
