//! What was written against the first release keeps working.
//!
//! These tests pass on that release too. A change that needs them edited breaks a user's program.

mod commands;
mod library;
