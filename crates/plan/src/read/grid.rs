//! The operator table that OceanBase and Oracle both print between `|` marks.
//!
//! The text is read as one stream of cells, in which a row starts wherever an id is followed by an operator. So it
//! does not matter where lines break, or what box stands round them.

use itertools::Itertools;

use super::{Gap, ensure_few_operators};

pub struct GridRow<'a> {
    pub id: u32,
    pub depth: usize,
    pub operator: String,
    /// Oracle marks with `-` the rows that an adaptive plan did not use.
    pub inactive: bool,
    /// From the id on.
    cells: Vec<&'a str>,
}

impl GridRow<'_> {
    pub fn mentions(&self, words: &str) -> bool {
        self.cells.iter().any(|cell| cell.contains(words))
    }
}

pub struct Grid<'a> {
    /// In upper case without spaces, from `ID` on; empty if the heading is missing.
    columns: Vec<String>,
    pub rows: Vec<GridRow<'a>>,
    /// The text between this table and its neighbours.
    pub before: &'a str,
    pub after: &'a str,
    /// Whether a rule or a further section shows that the last row is the table's last.
    pub is_closed: bool,
}

impl Grid<'_> {
    pub fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|column| column == name)
    }

    pub fn cell(&self, row: &GridRow, column: &str) -> Option<String> {
        let position = self.columns.iter().position(|name| name == column)?;
        row.cells.get(position).map(|cell| without_spaces(cell))
    }

    /// The number that a cell starts with. Oracle shortens large ones with K, M, G and T.
    pub fn number(&self, row: &GridRow, column: &str) -> Option<f64> {
        let cell = self.cell(row, column)?;
        let found = regex!(r"^(\d+)([KMGT])?(?:\(|$)").captures(&cell)?;
        let thousands = found.get(2).and_then(|suffix| "KMGT".find(suffix.as_str())).map_or(0, |at| at as i32 + 1);
        Some(found[1].parse::<f64>().ok()? * 1000f64.powi(thousands))
    }

    /// The row with id 0, whose figures are those of the whole statement.
    pub fn root(&self) -> Option<&GridRow<'_>> {
        self.rows.first().filter(|row| row.id == 0)
    }

    /// The name follows the operator in every layout.
    pub fn name(&self, row: &GridRow) -> String {
        let position = operator_column(&self.columns).unwrap_or(1) + 1;
        let named = self.columns.is_empty() || self.columns.get(position).is_some_and(|column| column == "NAME");
        let cell = row.cells.get(position).filter(|_| named && row.cells.len() > position + 1);
        cell.map_or_else(String::new, |cell| cell.replace('\n', "").trim().to_owned())
    }

    /// The rows that the ids show to be missing.
    pub fn gaps(&self) -> Vec<Gap> {
        let start = (self.rows[0].id > 0).then_some(Gap::Start);
        let skips = self.rows.iter().tuple_windows().any(|(row, next)| next.id != row.id + 1);
        start.into_iter().chain(skips.then_some(Gap::Middle)).collect()
    }
}

/// A table that was trimmed to its first columns has no `|` at the end of its lines. This puts it back.
pub fn with_closing_bars(lines: &[String]) -> Vec<String> {
    let is_open = |line: &str| line.trim_start().starts_with('|') && !line.trim_end().ends_with('|');
    let is_heading = |line: &str| regex!(r"(?i)^\s*\|\s*id\s*\|\s*operat").is_match(line);
    let is_row = |line: &str| regex!(r"^\s*\|[\s*>-]*\d+\s*\|").is_match(line);
    // The heading of a wrapped table is open too, but its own rest follows it.
    let follows_heading = |line: &str| is_row(line) || regex!(r"^\s*[-=]{5}").is_match(line);
    let has_open_heading =
        lines.iter().tuple_windows().any(|(line, next)| is_heading(line) && is_open(line) && follows_heading(next));
    let has_only_open_rows = lines.iter().filter(|line| line.contains('|')).all(|line| is_row(line) && is_open(line));
    let is_trimmed = has_open_heading || has_only_open_rows;
    lines.iter().map(|line| if is_trimmed && is_open(line) { format!("{line}|") } else { line.clone() }).collect()
}

pub fn find_grids(text: &str) -> anyhow::Result<Vec<Grid<'_>>> {
    /// More than SQL Monitor, the widest layout, prints.
    const MAX_COLUMNS: usize = 40;
    let cells: Vec<&str> = text.split('|').collect();
    let mut grids: Vec<Grid> = Vec::new();
    let mut heading: Option<Vec<String>> = None;
    let mut operator_at = 1;
    let (mut offset, mut last_row_end, mut rows_read) = (0, 0, 0);
    for (position, cell) in cells.iter().enumerate() {
        let ahead = &cells[position..cells.len().min(position + MAX_COLUMNS)];
        if cell.trim().eq_ignore_ascii_case("id") {
            let columns: Vec<String> = ahead.iter().map(|cell| without_spaces(cell).to_uppercase()).collect();
            if let Some(found) = operator_column(&columns) {
                (heading, operator_at) = (Some(columns), found);
            }
        } else if let Some(row) = read_row(ahead, operator_at) {
            rows_read += 1;
            ensure_few_operators(rows_read)?;
            let between = text.get(last_row_end..offset).unwrap_or("");
            let continues = grids.last().and_then(|grid| grid.rows.last()).is_some_and(|last| row.id > last.id);
            // Rows that a commentary quotes again are no plan of their own.
            let starts = !continues && (grids.is_empty() || heading.is_some() || row.id == 0);
            let columns = heading.take().unwrap_or_default();
            if starts {
                if let Some(previous) = grids.last_mut() {
                    previous.after = between;
                }
                grids.push(Grid { columns, rows: Vec::new(), before: between, after: "", is_closed: false });
            }
            if let Some(grid) = grids.last_mut().filter(|_| starts || continues) {
                last_row_end = offset + cell.len();
                grid.after = &text[last_row_end..];
                grid.rows.push(row);
            }
        }
        offset += cell.len() + 1;
    }
    for grid in &mut grids {
        grid.is_closed = regex!(r"={5}|-{5}|Outputs & filters|Predicate Information").is_match(grid.after);
    }
    Ok(grids)
}

/// Some scripts put columns of their own, such as the parent's id, before the operator.
fn operator_column(columns: &[String]) -> Option<usize> {
    columns.iter().take(4).position(|column| column == "OPERATOR" || column == "OPERATION")
}

fn read_row<'a>(cells: &[&'a str], operator_at: usize) -> Option<GridRow<'a>> {
    // An operator with no `|` after it may have been cut in the middle.
    cells.get(operator_at + 1)?;
    let digits = cells[0].trim_end().trim_start_matches(|mark: char| mark.is_whitespace() || "*->".contains(mark));
    let id = digits.parse().ok().filter(|id| *id < 1_000_000 && !digits.starts_with('+'))?;
    let cell = cells[operator_at].replace('\t', "    ");
    let found = regex!(r"^([^A-Za-z0-9]*)((?:PX|[A-Z]{3})[A-Z0-9\s_()/-]*)(?:$|[^A-Za-z0-9])").captures(&cell)?;
    let operator = found[2].split_whitespace().join(" ").trim_end_matches([' ', '-']).to_owned();
    // What Oracle prints beside a partition number, and in SQL Monitor beside a count, only looks like an operator.
    if regex!(r"^(?:[PS]CW[PC]|KEY.*|ROWID|ROW L|INVALID|PX|SQL)$").is_match(&operator) {
        return None;
    }
    let depth = found[1].chars().filter(|mark| *mark != '\n').count();
    let inactive = cells[0].contains('-') && !cells[0].contains("->");
    Some(GridRow { id, depth, operator, inactive, cells: cells.to_vec() })
}

fn without_spaces(cell: &str) -> String {
    cell.split_whitespace().collect()
}
