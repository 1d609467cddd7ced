//! Stored code that a statement reaches by any way is judged, and what cannot be judged is refused.

use super::harness::{Sweep, assert_has, named};
use super::private::{Engine, Server};

/// Sweeps the statements together. Each comes with a part of its error, or with nothing if it must be measured.
#[track_caller]
fn assert_outcomes(url: &str, flags: &str, cases: &[(&str, &str)]) {
    let script = named(&cases.iter().map(|(sql, _)| *sql).collect::<Vec<_>>());
    let errors = Sweep::of(&script).start(url, &format!("--dop 1 {flags}")).end().errors();
    assert_eq!(errors.len(), cases.len());
    for ((sql, expected), error) in cases.iter().zip(errors) {
        assert!(error.contains(expected) && error.is_empty() == expected.is_empty(), "{sql}: {error}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_follows_every_way_to_a_lasting_call() {
    let server = Server::start(Engine::PostgreSql);
    let trigger = |table: &str, body: &str| {
        format!(
            "CREATE TABLE {table} (n bigint PRIMARY KEY);
             CREATE FUNCTION on_{table}() RETURNS trigger AS $$ BEGIN {body}; RETURN NEW; END $$ LANGUAGE plpgsql;
             CREATE TRIGGER g BEFORE INSERT OR DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION on_{table}();"
        )
    };
    server.sql(&format!(
        "CREATE SEQUENCE s; CREATE TABLE plain (n bigint, load int); {} {} {} {}
         CREATE FUNCTION lasting(bigint, bigint) RETURNS bigint AS $$ SELECT setval('s', 77) $$ LANGUAGE sql;
         CREATE FUNCTION writes_c() RETURNS void AS 'INSERT INTO public.c VALUES (1)' LANGUAGE sql;
         CREATE VIEW over_c AS SELECT * FROM c;
         CREATE FUNCTION writes_view() RETURNS void AS 'INSERT INTO over_c VALUES (1)' LANGUAGE sql;
         CREATE VIEW hiding AS SELECT lasting(1, 1);
         CREATE FUNCTION reads_view() RETURNS bigint AS 'SELECT * FROM hiding' LANGUAGE sql;
         CREATE TABLE defaulted (n int, m bigint DEFAULT lasting(1, 1));
         CREATE TABLE checked (n int CHECK (lasting(n, n) > 0));
         CREATE DOMAIN odd AS bigint CHECK (lasting(VALUE, 1) > 0); CREATE TABLE of_domain (n odd);
         CREATE TABLE ruled (n int); CREATE RULE r AS ON INSERT TO ruled DO ALSO INSERT INTO c VALUES (1);
         CREATE TABLE parent (n bigint PRIMARY KEY); ALTER TABLE b ADD FOREIGN KEY (n) REFERENCES parent ON DELETE CASCADE;
         CREATE FUNCTION on_ddl() RETURNS event_trigger AS 'BEGIN PERFORM lasting(1, 1); END' LANGUAGE plpgsql;
         CREATE EVENT TRIGGER e ON ddl_command_end WHEN TAG IN ('CREATE TABLE AS') EXECUTE FUNCTION on_ddl();
         CREATE OPERATOR === (LEFTARG = bigint, RIGHTARG = bigint, FUNCTION = lasting);
         CREATE AGGREGATE total(bigint) (SFUNC = lasting, STYPE = bigint, INITCOND = 0);",
        trigger("c", "PERFORM setval('s', 77)"),
        trigger("b", "INSERT INTO c VALUES (1)"),
        trigger("a", "DELETE FROM ONLY b"),
        trigger("logged", "INSERT INTO plain SELECT COUNT(*) FROM c, pg_class; UPDATE plain SET n = CASE WHEN n > 0 THEN load END"),
    ));
    let cases = [
        ("INSERT INTO a SELECT 1", "setval"),
        ("SELECT writes_c()", "setval"),
        ("SELECT writes_view()", "setval"),
        ("SELECT reads_view()", "setval"),
        ("INSERT INTO defaulted (n) SELECT 1", "setval"),
        ("INSERT INTO checked SELECT 1", "setval"),
        ("INSERT INTO of_domain SELECT 1", "setval"),
        ("INSERT INTO ruled SELECT 1", "setval"),
        ("DELETE FROM parent", "setval"),
        ("SELECT 1 === 2", "setval"),
        ("CREATE TABLE copy AS SELECT 1", "setval"),
        ("SELECT total(1)", "setval"),
        ("INSERT INTO logged SELECT 1", ""),
        ("SELECT COUNT(*), ROUND(AVG(n), 2), LOWER('A') || 'b' FROM c", ""),
    ];
    assert_outcomes(&server.url, "--allow-dml", &cases);
    assert_eq!(server.sql("SELECT last_value FROM s"), ["1"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_utility_commands_and_dynamic_sql_are_refused() {
    let server = Server::with_accounts(Engine::PostgreSql);
    let file = server.directory.path().join("copied");
    for (name, body) in [
        ("copies", format!("IF true THEN copy accounts TO '{}'; END IF", file.display())),
        ("analyses", "DELETE FROM accounts; /* then */ ANALYZE accounts".into()),
        ("indexes", "CREATE INDEX ON accounts (balance)".into()),
        ("builds", "EXECUTE 'ANA' || 'LYZE'".into()),
        ("nests", "DO 'BEGIN ANALYZE; END'".into()),
        ("mentions", "RAISE NOTICE 'COPY; EXECUTE setval()'; -- ANALYZE\n NULL".into()),
    ] {
        server.sql(&format!(
            "CREATE FUNCTION {name}() RETURNS int AS $$ BEGIN {body}; RETURN 1; END $$ LANGUAGE plpgsql"
        ));
    }
    let cases = [
        ("SELECT copies()", "COPY"),
        ("SELECT analyses()", "ANALYZE"),
        ("SELECT indexes()", "CREATE"),
        ("SELECT builds()", "cannot judge"),
        ("SELECT nests()", "DO"),
        ("SELECT mentions()", ""),
    ];
    for flags in ["", "--allow-dml"] {
        assert_outcomes(&server.url, flags, &cases);
    }
    assert!(!file.exists());
}

#[test]
#[ignore = "needs seekdb"]
fn oceanbase_follows_triggers_and_views_and_refuses_what_it_may_not_read() {
    let server = Server::start(Engine::OceanBase);
    for sql in [
        "CREATE TABLE a (n INT PRIMARY KEY)",
        "CREATE TABLE b LIKE a",
        "CREATE TABLE plain LIKE a",
        "CREATE TABLE logged LIKE a",
        "CREATE FUNCTION lasting() RETURNS INT BEGIN SET GLOBAL max_connections = 77; RETURN 1; END",
        "CREATE TRIGGER on_b BEFORE INSERT ON b FOR EACH ROW SET NEW.n = lasting()",
        "CREATE TRIGGER on_a AFTER INSERT ON a FOR EACH ROW INSERT INTO b VALUES (1)",
        "CREATE TRIGGER on_logged AFTER INSERT ON logged FOR EACH ROW INSERT INTO plain SELECT COUNT(*) FROM b",
        "CREATE VIEW over_b AS SELECT * FROM b",
        "CREATE VIEW hiding AS SELECT lasting() one",
        "CREATE VIEW outer_view AS SELECT * FROM hiding",
        "CREATE PROCEDURE writes_b() INSERT INTO b VALUES (1)",
        "CREATE FUNCTION calls() RETURNS INT BEGIN CALL writes_b; RETURN 1; END",
        "CREATE USER writer",
        "GRANT SELECT, INSERT ON test.b TO writer",
        "GRANT SELECT, INSERT ON test.plain TO writer",
        "GRANT SELECT ON test.hiding TO writer",
    ] {
        server.sql(sql);
    }
    let before = server.sql("SELECT @@global.max_connections");
    let cases = [
        ("INSERT INTO a SELECT 1", "GLOBAL"),
        ("INSERT INTO over_b SELECT 1", "GLOBAL"),
        ("SELECT * FROM outer_view", "GLOBAL"),
        ("SELECT calls()", "GLOBAL"),
        ("INSERT INTO logged SELECT 1", ""),
    ];
    assert_outcomes(&server.url, "--allow-dml", &cases);
    let cases = [
        ("INSERT INTO b SELECT n FROM plain", "grant it TRIGGER"),
        ("SELECT * FROM hiding", "may not read"),
        ("INSERT INTO plain (n) SELECT ABS(n) FROM b WHERE n IN (1, 2)", ""),
    ];
    assert_outcomes(&server.url.replace("root@", "writer@"), "--allow-dml", &cases);
    assert_eq!(server.sql("SELECT @@global.max_connections"), before);
    assert_has(&server.sweep("INSERT INTO logged SELECT 1;", "--allow-dml").stderr, "has the trigger on_logged");
}
