//! Hovering over a timeline, and zooming into it.

use std::fs;

use profile_format::profile::{Region, Role};
use profile_format::timeline::{Encoder, Mark, Note, Writer};

use super::chromium::Chromium;
use crate::made_up::Plan;
use crate::*;

/// Three products of 1 ms with P2P and three with MPI_PUT. Each starts its exchange after 100 µs,
/// which takes P2P 400 ns and MPI_PUT 200 ns.
fn save_timelines(plan: &Plan, folder: &Path) {
    for rank in 0..plan.ranks {
        let mut writer = Writer::create(folder, &plan.origin(rank), "spmv-bench").unwrap();
        let region = |name: &str, role| {
            Note::Region(Region { name: name.into(), role, ..Region::default() })
        };
        for note in [
            region("spmv::product", None),
            region("halo::start", Some(Role::Start)),
            Note::Phase("P2P".into()),
            Note::Phase("MPI_PUT".into()),
            Note::Location { name: "main".into(), device: None },
            Note::End,
        ] {
            writer.note(&note).unwrap();
        }
        let (mut encoder, mut words) = (Encoder::default(), Vec::new());
        let mut mark = |time_ns, mark| encoder.encode(time_ns, mark, |word| words.push(word));
        for product in 0..6 {
            let (phase, begin_ns) = (product / 3, 1_000_000 * u64::from(product));
            mark(begin_ns, Mark::Phase(Some(phase)));
            mark(begin_ns, Mark::Enter { region: 0 });
            mark(begin_ns + 100_000, Mark::Enter { region: 1 });
            mark(begin_ns + 100_400 - 200 * u64::from(phase), Mark::Leave);
            mark(begin_ns + 1_000_000, Mark::Leave);
        }
        writer.marks(0, words).unwrap();
    }
}

#[test]
fn the_timeline_names_its_slivers_and_zooms_for_any_backend() {
    let (dir, plan) = (scratch(), Plan::default());
    save_timelines(&plan, &plan.save(dir.path()));
    report(dir.path());
    let Some(mut page) = Chromium::showing(dir.path()) else { return };
    page.click("saying('nav a', 'Timeline and waiting')");
    let start = "bar('halo::start', 'starts at 100 µs')";
    let is_sliver = format!("box({start}).width < 1");
    assert_eq!(page.see("shown('.tabs .title')[0].textContent"), "Timeline of MPI_PUT");
    page.click("saying('.tabs label', 'P2P')");
    let product = "bar('spmv::product', 'starts at 0 s')";
    assert_eq!(page.hover(product), "spmv::product\nrank 0: starts at 0 s, lasts 1.00 ms");
    assert_eq!(page.see(&is_sliver), true);

    page.drag(product, 0.08, 0.12);
    assert_eq!(page.hover(start), "halo::start\nrank 0: starts at 100 µs, lasts 400 ns");
    page.click(start);
    assert_eq!(page.see(&format!("{start}.nextSibling.textContent")), "halo::start");
    assert_eq!(page.see("shown('.zoomed-axes text')[1].textContent"), "100.1 µs");
    assert_eq!(page.see("unreadable()"), serde_json::json!([]));
    assert_saved_chart_is_clipped(&mut page, dir.path());
    page.click("shown('.controls button').at(-1)");
    assert_eq!(page.see(&is_sliver), true);
}

/// In a renderer that is no browser, nothing of the zoomed bars lies to the left of the plot.
fn assert_saved_chart_is_clipped(page: &mut Chromium, folder: &Path) {
    let figure = "shown('.zoomed-axes')[0].closest('figure')";
    let link = format!("{figure}.querySelector('a[download]')");
    let saved =
        page.see(&format!("({link}.onclick(), fetch({link}.href).then((file) => file.text()))"));
    let picture = |name: &str, svg: &str| {
        fs::write(folder.join(name), svg).unwrap();
        std::process::Command::new("rsvg-convert")
            .arg(folder.join(name))
            .output()
            .map(|output| output.stdout)
    };
    // Each draws a mark at the left edge, of which the clip must hide the first.
    let (saved, mark) = (saved.as_str().unwrap(), r#"<rect x="0" y="40" width="9" height="9"/>"#);
    let inside = saved.split("class=\"zoom\"").nth(1).unwrap().split_inclusive('>').next().unwrap();
    let Ok(whole) = picture("whole.svg", saved) else {
        return eprintln!("skipped: rsvg-convert is not installed");
    };
    assert!(
        picture("inside.svg", &saved.replace(inside, &format!("{inside}{mark}"))).unwrap() == whole
    );
    assert!(
        picture("outside.svg", &saved.replace("</svg>", &format!("{mark}</svg>"))).unwrap()
            != whole
    );
}
