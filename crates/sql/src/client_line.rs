//! The lines of a script that speak to SQL*Plus or psql and not to the server. They end at the line's end.

/// SQL*Plus's commands that change neither rows nor parallelism. `@` and START, which run other scripts, would.
const COMMANDS: &str = "REM REMARK PRO PROMPT SPO SPOOL WHENEVER CONN CONNECT DISCONNECT EXIT QUIT PAUSE ACCEPT DEF \
    DEFINE UNDEFINE COL COLUMN TTITLE BTITLE CLEAR TIMING";

/// What its SET sets.
const SETTINGS: &str = "ECHO FEED FEEDBACK VER VERIFY TERM TERMOUT HEA HEAD HEADING PAGES PAGESIZE LIN LINES LINESIZE \
    LONG LONGCHUNKSIZE NUMWIDTH NUMFORMAT TRIMSPOOL TRIMOUT TRIMS TAB TIMI TIMING TIME SERVEROUT SERVEROUTPUT DEF \
    DEFINE SCAN ESCAPE CONCAT SQLBLANKLINES SQLPROMPT WRAP COLSEP ARRAYSIZE AUTOTRACE NEWPAGE SPACE PAUSE SHOWMODE";

const PSQL_COMMANDS: [&str; 9] =
    ["\\c", "\\connect", "\\set", "\\echo", "\\timing", "\\encoding", "\\pset", "\\restrict", "\\unrestrict"];

/// Whether a statement that starts with this text is such a line.
pub fn is_client_line(text: &str) -> bool {
    // The first three words decide, and a dump's line may be megabytes long.
    let line = text[..text.floor_char_boundary(100)].lines().next().unwrap_or_default();
    let mut words = line.split(|c: char| c.is_whitespace() || c == ';').filter(|word| !word.is_empty());
    let [first, second, third] = [(); 3].map(|()| words.next().unwrap_or_default().to_uppercase());
    let is_listed = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    match first.as_str() {
        // A server's SET has an equals sign, or is SET TIME ZONE.
        "SET" => is_listed(SETTINGS, &second) && !third.starts_with(['=', ':']) && third != "ZONE",
        "SHOW" | "SHO" => is_listed("ERR ERRORS USER", &second),
        "EXEC" | "EXECUTE" => second.starts_with("DBMS_STATS.") || second.starts_with("DBMS_OUTPUT."),
        _ => is_listed(COMMANDS, &first) || PSQL_COMMANDS.contains(&first.to_lowercase().as_str()),
    }
}
