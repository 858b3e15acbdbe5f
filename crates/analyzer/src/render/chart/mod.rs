//! The charts, as SVG. Each carries its run's title, so it can be used on its own.

mod axis;
mod breakdown;
mod canvas;
mod cost;
mod files;
pub(super) mod palette;
mod scaling;
mod spread;
mod timeline;
mod traffic;

pub(super) use breakdown::breakdown;
pub(super) use cost::cost;
pub(super) use files::{Stems, is_file_name};
pub(super) use scaling::scaling;
pub(super) use spread::spread;
pub(super) use timeline::timeline;
pub(super) use traffic::traffic;
