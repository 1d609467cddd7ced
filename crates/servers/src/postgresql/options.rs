//! The URL's `options`, such as `-csearch_path=sales`. A pooler refuses or drops them, so their settings are made in
//! each transaction instead.

use itertools::Itertools;
use regex::Regex;

use super::PostgreSql;
use crate::address::Address;
use crate::dialect::Syntax;

#[derive(Debug, Default, PartialEq)]
pub struct StartOptions {
    pub local_settings: Vec<String>,
    /// What is no setting, or would come too late inside a transaction.
    pub at_login: String,
}

impl StartOptions {
    pub fn of(address: &Address) -> Self {
        Self::read(address.parameter("options").unwrap_or_default())
    }

    /// Blanks separate the options, and a backslash escapes the character after it.
    fn read(options: &str) -> Self {
        let pattern = Regex::new(r"(?:(?:-c\s*|--)([\w.-]+)=)?((?:\\.|\S)*)").expect("the pattern is valid");
        let escape = Regex::new(r"\\(.)").expect("the pattern is valid");
        let (mut local_settings, mut at_login) = (Vec::new(), Vec::new());
        for option in pattern.captures_iter(options).filter(|option| !option[0].is_empty()) {
            let name = option.get(1).map(|name| name.as_str().replace('-', "_").to_lowercase());
            let value = escape.replace_all(&option[2], "$1");
            match name {
                Some(name) if name == "search_path" => {
                    local_settings.push(format!("SET LOCAL search_path = {}", value.split(',').map(schema).join(", ")));
                }
                Some(name) if !name.starts_with("default_transaction_") && !name.starts_with("transaction_") => {
                    local_settings.push(format!("SET LOCAL {name} = {}", PostgreSql.literal(&value)));
                }
                _ => at_login.push(option[0].to_owned()),
            }
        }
        Self { local_settings, at_login: at_login.join(" ") }
    }
}

fn schema(name: &str) -> String {
    let name = name.trim();
    let quoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
    PostgreSql.literal(&quoted.map_or(name.to_lowercase(), |name| name.replace("\"\"", "\"")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_become_local_and_the_rest_stays_with_the_login() {
        let options = r#"-csearch_path=Sales,"Old" -c work_mem=8MB endpoint=a --DateStyle=ISO,\ DMY -cdefault_transaction_read_only=on"#;
        let StartOptions { local_settings, at_login } = StartOptions::read(options);
        let expected = ["search_path = E'sales', E'Old'", "work_mem = E'8MB'", "datestyle = E'ISO, DMY'"];
        assert_eq!(local_settings, expected.map(|setting| format!("SET LOCAL {setting}")));
        assert_eq!(at_login, "endpoint=a -cdefault_transaction_read_only=on");
    }
}
