//! The page, used in Chromium as a reader uses it.

mod chromium;
mod many_ranks;
mod regions;
mod timeline;

use std::fs;

use chromium::Chromium;
use serde_json::json;

use crate::made_up::Plan;
use crate::outputs::awkward_report;
use crate::*;

#[test]
fn a_study_leads_with_its_answer_and_answers_for_any_solve() {
    let (dir, mut plan) = (scratch(), Plan::default());
    plan.backends.extend([("P2P_PERSISTENT", 150e-6, 18e-6), ("SHARED", 500e-6, 10e-6)]);
    Plan { ranks: 1, ..plan.clone() }.save(dir.path());
    plan.save(dir.path());
    let answer_for = |products: &str| {
        json(analyzer("report", dir.path()).args(["--products", products]))["runs"][1]["answer"]
            .take()
    };
    let expected = [("60", answer_for("60")), ("12,000", answer_for("12000"))];
    assert_says(&expected[1].1, "ms) of the 1.20 s that P2P takes, set-up included. ");
    assert_says(&expected[1].1, "cannot be told apart from it");
    let answer = report(dir.path())["answer"].take();
    let Some(mut page) = Chromium::showing(dir.path()) else { return };

    let first_screen = "['h1', '.qualifiers', '.alarming', 'figure svg']
        .every((part) => isOnScreen(shown(part)[0]))";
    assert_eq!(page.see(first_screen), true);
    assert_eq!(page.see("every('h1, .qualifiers').map((it) => it.textContent).join('')"), answer);
    assert_says(&page.see("shown('figure')[0].innerText"), "the control");
    assert_eq!(page.see("shown('dt').filter((it) => it.textContent == 'control').length"), 1);
    assert_eq!(page.see("shown('table').length"), 2, "the differences and the overview");

    for (typed, answer) in expected {
        page.enter("shown('.lookup input')[0]", typed);
        let shown = page.see("shown('.lookup output')[0].value");
        assert_eq!(shown, answer);
    }
    for (typed, says) in [("172", "of 170 products"), ("172", "--products 172"), ("1.000", "whole")]
    {
        page.enter("shown('.lookup input')[0]", typed);
        assert_says(&page.see("shown('.lookup')[0].innerText"), says);
    }

    page.click("saying('nav a', 'Times and their spread')");
    for first in ["MPI_GET", "PNEIGHBOR"] {
        page.click("saying('th button', 'set-up', titled('Backends'))");
        assert_eq!(page.see("names('Backends')[0]"), first);
    }

    let file = fs::read_to_string(dir.path().join("report/2ranks-differences.svg")).unwrap();
    assert!(file.contains("A dot is a paired difference") && file.contains("at 2 ranks"));
    let saved = page.see(
        "(async () => {
            const link = shown('figcaption a')[0], href = link.getAttribute('href');
            link.onclick();
            return [href, link.download, await (await fetch(link.href)).text()];
        })()",
    );
    assert_eq!([&saved[0], &saved[1]], ["2ranks-differences.svg"; 2]);
    assert_eq!(saved[2], file.replace("&apos;", "'"));

    page.assert_readable_everywhere();
    let dark = json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] });
    page.call("Emulation.setEmulatedMedia", dark);
    let contrast = "[brightness(getComputedStyle(document.body).backgroundColor) < 40,
        shown('text, circle', shown('figure')[0]).filter((it) => it.getAttribute('fill') != '#ffffff')
            .every((it) => brightness(getComputedStyle(it).fill) > 90)]";
    assert_eq!(page.see(contrast), json!([true, true]));
}

#[test]
fn names_full_of_markup_stay_text_and_the_page_reads_without_scripts() {
    let (dir, _) = awkward_report();
    let Some(mut page) = Chromium::showing(dir.path()) else { return };
    let foreign = "every('img, link, [src], [href]:not(nav a, a[download])').length";
    page.enter("shown('.search input')[0]", "<img");
    page.click("shown('.found .name button')[0]");
    assert_says(&page.hover("shown('.bars div')[0]"), "rank 0");
    assert_eq!(page.see(foreign), 0);
    page.assert_readable_everywhere();

    page.call("Emulation.setScriptExecutionDisabled", json!({ "value": true }));
    page.open(&dir.path().join("report/report.html"), "");
    page.see("openAll()");
    let hidden = "[every('button').length, shown('.lookup').length,
        every('tbody tr').length - shown('tbody tr').length, every('figure').length - shown('figure svg').length]";
    assert_eq!(page.see(hidden), json!([0, 0, 0, 0]));
}
