//! What a user's statement would do on a server, judged from its text. Only what is known to be safe passes.

mod ddl;
mod measured;
mod reach;
mod set_up;
#[cfg(test)]
mod tests;
mod tokens;

pub use ddl::Ddl;
pub use measured::{Effects, Table};
pub use set_up::{SetUp, as_query, check_setting, object_kind, stays_inside};
pub use tokens::Tokens;
