//! The charts, as SVG. Each file carries its run's title and its caption, so it can be used alone.

mod axis;
mod bars;
mod breakdown;
mod call_tree;
mod canvas;
mod cost;
mod differences;
mod files;
mod forecast;
mod formats;
mod frame;
mod intervals;
pub(super) mod palette;
mod ranking;
mod ranks;
mod savings;
mod scaling;
mod spread;
mod text;
mod timeline;
mod traffic;

pub(super) use breakdown::breakdown;
pub(super) use call_tree::call_tree;
pub(super) use cost::cost;
pub(super) use differences::{exchange_differences, product_differences};
pub(super) use files::{Stems, is_file_name};
pub(super) use forecast::forecast;
pub(super) use formats::formats;
pub(super) use ranking::ranking;
pub(super) use ranks::ranks;
pub(super) use savings::savings;
pub(super) use scaling::scaling;
pub(super) use spread::spread;
pub(super) use timeline::timelines;
pub(super) use traffic::traffic;
