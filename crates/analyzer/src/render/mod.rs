//! Writes an analysis. `layout` arranges it once as a [`page::Page`], which the terminal, Markdown
//! and HTML all show; the CSV tables follow the JSON.

mod chart;
mod csv;
mod files;
mod forecast_json;
mod glossary;
mod html;
pub(crate) mod json;
mod layout;
mod markdown;
pub(crate) mod page;
mod ranking_json;
pub(crate) mod terminal;

pub(crate) use files::write_files;
pub(crate) use layout::{damage, page};
