use super::*;
use crate::dialect::Dialect;

const OCEANBASE: &dyn Dialect = &crate::oceanbase::OceanBase;
const POSTGRESQL: &dyn Dialect = &crate::postgresql::PostgreSql;

fn set_up(dialect: &'static dyn Dialect, text: &str) -> Result<SetUp, String> {
    SetUp::of(&Tokens::read(text, dialect)?)
}

fn effects(dialect: &'static dyn Dialect, text: &str) -> Result<Effects, String> {
    Effects::of(&Tokens::read(text, dialect)?)
}

fn assert_refused(dialect: &'static dyn Dialect, statements: &[&str]) {
    for text in statements {
        let cause = set_up(dialect, text).expect_err(text);
        assert!(!cause.to_lowercase().contains("secret"), "{cause}");
    }
}

#[test]
fn set_up_that_names_another_place_is_refused_on_both() {
    for dialect in [OCEANBASE, POSTGRESQL] {
        assert_refused(
            dialect,
            &[
                "DROP TABLE shop.t",
                "drop table t, shop /* */ . t",
                "TRUNCATE shop.t",
                "CREATE TABLE shop.t (a INT)",
                "CREATE TABLE t (a INT REFERENCES shop.p (a))",
                "CREATE TABLE t (LIKE shop.t)",
                "CREATE TABLE t AS SELECT s.a FROM shop.s s",
                "CREATE VIEW v AS SELECT * FROM shop.t",
                "CREATE INDEX i ON shop.t (a)",
                "ALTER TABLE t RENAME TO shop.t",
                "INSERT INTO t SELECT shop.f(1)",
                "UPDATE t shop SET a = (SELECT shop.a FROM shop.t)",
                "WITH d AS (DELETE FROM shop.t RETURNING a) SELECT 1",
                "DELETE FROM t WHERE t.a = ANY SYNTAX",
                "SELECT shop.s.nextval",
                "INSERT INTO t VALUES (1); DROP DATABASE shop",
                "SELECT 1 -- \r; DROP DATABASE shop",
                "CREATE DATABASE d",
                "DROP SCHEMA shop",
                "CREATE USER u IDENTIFIED BY 'secret'",
                "ALTER USER secret PASSWORD 'secret'",
                "GRANT ALL ON t TO u",
                "ALTER SYSTEM SET a = 1",
                "CALL p()",
                "PREPARE p FROM 'DROP DATABASE shop'",
                "EXPLAIN ANALYZE DELETE FROM t",
                "SET ROLE admin",
                "SET role = admin",
                "COMMIT PREPARED 'x'",
                "CREATE PROCEDURE p() BEGIN COMMIT; END",
            ],
        );
    }
}

#[test]
fn oceanbase_set_up_cannot_leave_the_scratch_database() {
    assert_refused(
        OCEANBASE,
        &[
            "USE shop",
            "DROP TABLE `shop`.`t`",
            "DROP TABLE shop.1t",
            "DROP TABLE /*!50000 shop.*/t",
            "/*!50000 DROP DATABASE shop */",
            "DELETE shop.t.* FROM t",
            "UPDATE t a, shop.t b SET b.v = 1 WHERE a.k MOD 2 = b.k",
            "RENAME TABLE t TO shop.t",
            "SET GLOBAL parallel_servers_target = 1",
            "SET @@global.parallel_servers_target = 1",
            "SET @a = 1, GLOBAL max_connections = 1",
            "SET NAMES utf8, @@GLOBAL.max_connections = 1",
            "SET PERSIST a = 1",
            "SET PASSWORD = 'secret'",
            "SET @a = (SELECT shop.f())",
            "SELECT 1 INTO OUTFILE '/tmp/x'",
            "INSERT INTO t SELECT LOAD_FILE('/tmp/x')",
            "LOAD DATA INFILE '/tmp/x' INTO TABLE t",
            "INSERT INTO t@remote VALUES (1)",
            "INSERT INTO `t`@remote VALUES (1)",
            "CREATE EXTERNAL TABLE t (a INT) LOCATION = '/tmp'",
            "CREATE OUTLINE o ON SELECT 1",
            "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO DELETE FROM t",
            "SELECT /*+ QB_NAME('*/ 1, ' /*') */ * FROM shop.t -- '",
            "CREATE TRIGGER g BEFORE INSERT ON shop.t FOR EACH ROW SET NEW.a = 1",
            "CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW DELETE FROM shop.t",
            "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW BEGIN SET NEW.a = 1, GLOBAL b = 1; END",
            "CREATE FUNCTION f() RETURNS INT BEGIN SET GLOBAL a = 1; RETURN 1; END",
        ],
    );
}

#[test]
fn postgresql_set_up_cannot_leave_the_scratch_schema() {
    assert_refused(
        POSTGRESQL,
        &[
            "SET search_path TO public",
            "SET SESSION \"search_path\" = public",
            "SET SCHEMA 'public'",
            "SET SESSION AUTHORIZATION postgres",
            "SET transaction_read_only = off",
            "RESET ALL",
            "DISCARD ALL",
            "DO $$ BEGIN DELETE FROM public.t; END $$",
            "CREATE FUNCTION f() RETURNS int AS 'DELETE FROM public.t RETURNING 1' LANGUAGE sql",
            "COPY t TO PROGRAM 'true'",
            "CREATE EXTENSION dblink",
            "CREATE FOREIGN TABLE f (a int) SERVER s",
            "CREATE TABLE c PARTITION OF public.t DEFAULT",
            "SELECT 1 INTO public.t",
            "SELECT 1 INTO UNLOGGED public.t",
            "DELETE FROM ONLY (public.t)",
            "UPDATE ONLY public.t SET a = 1",
            "ALTER TABLE t SET SCHEMA public",
            "ALTER TABLE ALL IN TABLESPACE a SET TABLESPACE b",
            "DELETE FROM pg_authid",
            r#"DELETE FROM U&"\0070g_authid""#,
            "SELECT setval('public.s', 1)",
            "SELECT setval('public' || chr(46) || 's', 1)",
            "CREATE TABLE t (a int DEFAULT nextval('public.s'))",
        ],
    );
}

#[test]
fn ordinary_set_up_passes() {
    for (dialect, text, expected) in [
        (
            OCEANBASE,
            "CREATE TABLE t (a DECIMAL(3,1) DEFAULT 1.5 COMMENT 'a.b; c') PARTITION BY KEY (a) PARTITIONS 4",
            SetUp::Scratch,
        ),
        (OCEANBASE, "CREATE TABLE u PARALLEL 4 AS SELECT t.*, t.a FROM t", SetUp::Scratch),
        (OCEANBASE, "UPDATE IGNORE t JOIN u ON t.a = u.a SET t.b = u.b", SetUp::Scratch),
        (OCEANBASE, "UPDATE t a, t b SET a.v = 1 WHERE a.k MOD 2 = b.k", SetUp::Scratch),
        (OCEANBASE, "DELETE t FROM t JOIN u ON t.a = u.a", SetUp::Scratch),
        (OCEANBASE, "INSERT INTO t VALUES ('it\\'s; a@b.c', .5) -- shop.t; ", SetUp::Scratch),
        (OCEANBASE, "CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW SET NEW.a = OLD.a + 1", SetUp::Scratch),
        (
            OCEANBASE,
            "CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW BEGIN INSERT INTO u VALUES (NEW.a); END",
            SetUp::Scratch,
        ),
        (OCEANBASE, "CREATE FUNCTION f(a INT) RETURNS INT DETERMINISTIC RETURN a + 1", SetUp::Scratch),
        (OCEANBASE, "SET @most = (SELECT MAX(t.a) FROM t)", SetUp::Computed),
        (OCEANBASE, "/*!40014 SET @OLD=@@FOREIGN_KEY_CHECKS, FOREIGN_KEY_CHECKS=0 */", SetUp::Setting),
        (OCEANBASE, "SET @@session.sql_mode = '', SESSION _enable_parallel_dml = 1", SetUp::Setting),
        (OCEANBASE, "/*!40101 SET NAMES utf8mb4 */", SetUp::Needless),
        (OCEANBASE, "LOCK TABLES t WRITE", SetUp::Needless),
        (
            POSTGRESQL,
            "INSERT INTO t SELECT g.n, s.tags[1], '{}'::jsonb #> '{a}' FROM generate_series(1, 9) g(n), s",
            SetUp::Scratch,
        ),
        (POSTGRESQL, "CREATE UNLOGGED TABLE t (a int DEFAULT nextval('s'), b text DEFAULT $$a.b;$$)", SetUp::Scratch),
        (POSTGRESQL, "ALTER TABLE t SET (parallel_workers = 4)", SetUp::Scratch),
        (POSTGRESQL, "SET work_mem TO '64MB'", SetUp::Setting),
        (POSTGRESQL, "SET TIME ZONE 'UTC'", SetUp::Setting),
        (POSTGRESQL, "VACUUM FULL", SetUp::Needless),
        (POSTGRESQL, "begin", SetUp::Begin),
    ] {
        assert_eq!(set_up(dialect, text), Ok(expected), "{text}");
    }
}

#[test]
fn what_no_rollback_undoes_is_not_measured() {
    for text in [
        "DROP TABLE t",
        "COMMIT",
        "CALL p()",
        "UPDATE t SET a = 1; COMMIT",
        "UPDATE t SET a = 1 /*! ; COMMIT */",
        "CREATE EXTERNAL TABLE u AS SELECT * FROM t",
        "CREATE TABLE u DATA DIRECTORY = '/tmp' AS SELECT * FROM t",
        "SELECT * FROM t INTO OUTFILE '/tmp/t'",
        "(SELECT a INTO @a FROM t)",
        "INSERT /*+ append */ INTO u SELECT * FROM t",
        "INSERT /*+ DIRECT(true, 0) */ INTO u SELECT * FROM t",
        "INSERT OVERWRITE u SELECT * FROM t",
    ] {
        assert!(effects(OCEANBASE, text).is_err(), "{text}");
    }
}

#[test]
fn writes_and_their_tables_are_found() {
    for (dialect, text, targets) in [
        (OCEANBASE, "UPDATE a x JOIN shop.b y ON x.k = y.k SET y.v = 1", "shop.b"),
        (OCEANBASE, "DELETE y FROM a x JOIN b y ON x.k = y.k", "b"),
        (OCEANBASE, "WITH c AS (SELECT 1 k) UPDATE a SET v = 1", "a"),
        (OCEANBASE, "REPLACE INTO a SELECT * FROM b", "a"),
        (OCEANBASE, "DELETE FROM a WHERE ANY SYNTAX", "the tables it names"),
        (POSTGRESQL, "WITH d AS (DELETE FROM A RETURNING *) INSERT INTO \"B\" SELECT * FROM d", "a, B"),
        (POSTGRESQL, "WITH u AS MATERIALIZED (UPDATE a SET v = 1 RETURNING v) SELECT * FROM u", "a"),
        (POSTGRESQL, "SELECT * INTO b FROM a", "a new table"),
    ] {
        let effects = effects(dialect, text).unwrap();
        assert!(effects.writes, "{text}");
        assert_eq!(effects.targets(), targets);
    }
    assert!(effects(OCEANBASE, "SELECT (REPLACE(a, 'update', '')), t.delete FROM t").unwrap().is_read_only());
    assert!(!effects(POSTGRESQL, "SELECT * FROM t FOR NO KEY UPDATE").unwrap().is_read_only());
}

#[test]
fn a_no_break_space_after_the_keyword_is_named() {
    assert!(effects(POSTGRESQL, "SELECT\u{a0}1").unwrap_err().contains("no-break space"));
}
