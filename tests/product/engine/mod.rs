//! The executor and storage: right answers at any DOP, atomic statements, keys, and the threads that a plan holds.

mod keys;
mod many_rows;
mod reference;
mod threads;
