//! Colours that readers with any kind of colour blindness can tell apart: Okabe and Ito's for
//! backends, and Paul Tol's muted set for categories, so that the two are never confused.

use plotters::style::RGBColor;

use crate::model::Category;

const fn hex(rgb: u32) -> RGBColor {
    let [_, red, green, blue] = rgb.to_be_bytes();
    RGBColor(red, green, blue)
}

pub(super) const INK: RGBColor = hex(0x1c2430);
pub(super) const MUTED: RGBColor = hex(0x5b6675);
pub(super) const GRID: RGBColor = hex(0xe3e7ec);
pub(super) const PAPER: RGBColor = hex(0xffffff);
/// For marks that are neither a backend's nor a category's.
pub(super) const ACCENT: RGBColor = hex(0x3b7dc4);

/// Depends on the name alone, so a backend has one colour in every chart of every report.
pub(crate) fn backend(name: &str) -> RGBColor {
    const SPARE: [u32; 4] = [0x882255, 0x999933, 0x332288, 0x44aa99];
    hex(match name {
        "P2P" => 0x000000,
        "NEIGHBOR" => 0xe69f00,
        "PNEIGHBOR" => 0x56b4e9,
        "MPI_GET" => 0x009e73,
        "MPI_PUT" => 0xd55e00,
        "P2P_PERSISTENT" => 0x0072b2,
        "SHARED" => 0xcc79a7,
        _ => SPARE[name.bytes().map(usize::from).sum::<usize>() % SPARE.len()],
    })
}

pub(super) fn category(category: Category) -> RGBColor {
    hex(match category {
        Category::Compute => 0xbbccee,
        Category::Pack => 0xddcc77,
        Category::Start => 0x117733,
        Category::Wait => 0x882255,
        Category::OtherCommunication => 0xcc6677,
        Category::Copy => 0x44aa99,
        Category::DeviceWait => 0x332288,
        Category::NoRole => 0xdddddd,
        Category::OutsideRegions | Category::StartUp => 0xaaaaaa,
    })
}

/// From light at 0 to dark at 1, so that it also reads in grey. Both ends show on either paper.
pub(super) fn heat(level: f64) -> RGBColor {
    let (light, dark) = (hex(0xd3e5f5), hex(0x17549c));
    let mix =
        |from: u8, to: u8| (f64::from(from) + level * (f64::from(to) - f64::from(from))) as u8;
    RGBColor(mix(light.0, dark.0), mix(light.1, dark.1), mix(light.2, dark.2))
}

/// The colour of text that lies on `background`. Unlike ink and paper, it stays on a dark page.
pub(super) fn text_on(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    let brightness = 0.3 * f64::from(red) + 0.59 * f64::from(green) + 0.11 * f64::from(blue);
    hex(if brightness > 135.0 { 0x111111 } else { 0xfefefe })
}

pub(crate) fn css(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// The rules that repaint, on a dark page, what would be lost on it.
pub(crate) fn dark_style() -> String {
    let pairs = [
        (INK, "var(--ink)"),
        (MUTED, "var(--muted)"),
        (GRID, "var(--grid)"),
        (PAPER, "var(--paper)"),
        (backend("P2P"), "#f5f5f5"),
        (backend("P2P_PERSISTENT"), "#3d8bff"),
        (category(Category::Wait), "#b23a76"),
        (category(Category::DeviceWait), "#6555cc"),
    ];
    let rules = pairs.map(|(light, dark)| {
        format!(
            r#"[fill="{0}"] {{ fill: {dark} }} [stroke="{0}"] {{ stroke: {dark} }}"#,
            css(light)
        )
    });
    rules.join("\n")
}
