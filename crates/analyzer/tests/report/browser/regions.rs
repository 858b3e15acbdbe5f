//! Finding, sorting and drawing regions.

use profile_format::profile::Role;
use profile_format::{Document, LaunchFolder};
use serde_json::json;

use super::chromium::Chromium;
use crate::made_up::{Plan, Tree};
use crate::*;

/// Nine small programs, which leave the next one a tenth of the page's rows.
fn save_others(results: &Path) {
    for program in 0..9 {
        let plan = Plan { ranks: 1, launch: format!("other-{program}"), ..Plan::default() };
        let mut tree = Tree::new(plan.origin(0), &plan.launch);
        tree.add(None, "idle", None, 1, 1.0);
        tree.profile.save(LaunchFolder::create(results, 1, &plan.launch).unwrap().path()).unwrap();
    }
}

/// More regions than that. `main` has next to no time of its own, `MPI_Send` lies in a short
/// branch, and rank 2 spends longest in `step`, which calls itself.
fn save_program(results: &Path) {
    let plan = Plan { ranks: 3, ..Plan::default() };
    let folder = LaunchFolder::create(results, plan.ranks, &plan.launch).unwrap();
    for rank in 0..plan.ranks {
        let mut tree = Tree::new(plan.origin(rank), "solver");
        let main = tree.add(None, "main", Some(Role::Compute), 1, 1e-9);
        let step = tree.add(main, "step", None, 1, 10.0 * f64::from(rank + 1));
        let inner = tree.add(step, "step", None, 1, 1.0);
        tree.add(inner, "kernel", None, 1, 0.3);
        let output = tree.add(main, "output", None, 1, 0.5);
        tree.add(output, "MPI_Send", Some(Role::Communication), 1, 0.01);
        let helpers = if rank == 0 { 400 } else { 0 };
        for helper in 0..helpers {
            tree.add(output, &format!("helper_{helper}"), None, 2, 1e-3);
        }
        tree.profile.save(folder.path()).unwrap();
    }
}

#[test]
fn a_region_is_found_sorted_to_the_top_and_drawn_rank_by_rank() {
    let dir = scratch();
    save_others(dir.path());
    save_program(dir.path());
    report(dir.path());
    let Some(mut page) = Chromium::showing(dir.path()) else { return };
    assert_eq!(page.see("[names('Regions').length, names('Regions')[0]]"), json!([10, "step"]));

    page.click("saying('.name button', 'step')");
    let times = "shown('.by-rank .ends').slice(0, 2).map((it) => it.lastChild.textContent)";
    assert_eq!(page.see(times), json!(["at most 31.0 s, on rank 2", "at most 31.3 s, on rank 2"]));
    assert_eq!(page.hover("shown('.bars div')[1]"), "rank 1\n21.0 s");
    assert_says(&page.hover("bar('step')"), "21.3 s (");

    page.click("saying('th button', 'inclusive')");
    assert_eq!(page.see("names('Regions').slice(0, 3)"), json!(["main", "step", "output"]));

    page.enter("shown('.search input')[0]", "mpi_send");
    assert_eq!(
        page.see("[names('Regions'), isOnScreen(every('.found')[0])]"),
        json!([["MPI_Send"], true])
    );
    page.see("every('.search')[0].requestSubmit()");
    assert_eq!(page.see("names('Call tree')"), json!(["main", "output", "MPI_Send"]));
    page.enter("shown('.search input')[0]", " ");
    assert_eq!(page.see("names('Call tree')"), json!(["main", "step", "step", "kernel", "output"]));
    page.click("shown('.tree td > button')[0]");
    assert_eq!(page.see("names('Call tree')"), json!(["main"]));

    // A link to a text unfolds what the browser's own search does, and by the same event.
    page.open(&dir.path().join("report/report.html"), "#:~:text=helper_123");
    let unfolded = "(async () => {
        while (!names('Regions').includes('helper_123')) await frame();
        return true;
    })()";
    assert_eq!(page.see(unfolded), true);
}
