//! The analyzer.

fn main() {}
