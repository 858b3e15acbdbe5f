//! Each warning appears when it is earned, and not otherwise.

use profile_format::profile::{FilterUse, Profile, Region, Role};
use profile_format::study::{Gpu, Study};

use crate::made_up::Plan;
use crate::*;

/// The warnings of a run on two hosts that `edit` has changed.
fn warnings(edit: fn(&mut Study, &mut Profile)) -> Value {
    let dir = scratch();
    Plan { ranks: 3, rounds: 8, ..Plan::default() }.save_with(dir.path(), |study, profile| {
        study.origin.host = format!("node{}", study.origin.rank / 2);
        edit(study, profile);
    });
    report(dir.path())["runs"][0]["warnings"].take()
}

#[track_caller]
fn assert_warns(kinds: &[&str], edit: fn(&mut Study, &mut Profile)) {
    assert_eq!(
        Vec::from_iter(
            items(&warnings(edit)).iter().map(|warning| warning["kind"].as_str().unwrap())
        ),
        kinds
    );
}

#[test]
fn placement() {
    assert_warns(&[], |_, _| {});
    assert_warns(&["one_node"], |study, _| study.origin.host = "only".into());
    assert_warns(&["oversubscribed"], |study, _| study.placement.threads = 2);
    assert_warns(&["oversubscribed", "shared_cores"], |study, _| study.placement.cpus = vec![0]);
    assert_warns(&["unbound", "shared_cores"], |study, _| study.placement.cpus = (0..64).collect());
    assert_warns(&["shared_gpu"], |study, _| study.placement.gpu = Some(Gpu::default()));
    assert_warns(&[], |study, _| {
        study.placement.gpu =
            Some(Gpu { pci_bus_id: (study.origin.rank % 2).to_string(), ..Gpu::default() })
    });
    assert_warns(&["in_cache"], |study, _| study.placement.cache_bytes = Some(900_000));
    assert_warns(&[], |study, _| study.placement.cache_bytes = Some(700_000));
}

#[test]
fn the_study_itself() {
    assert_warns(&["debug_build"], |study, _| study.environment.build_profile = "debug".into());
    assert_warns(&["unverified"], |study, _| study.backends[1].verified = false);
    assert_warns(&["control"], |study, _| {
        study.rounds.iter_mut().for_each(|round| round.trials[5].products_s *= 1.2)
    });
}

#[test]
fn filters_and_losses() {
    let warnings = warnings(|_, profile| {
        let excluded = vec![Region {
            name: "halo::start".into(),
            role: Some(Role::Start),
            ..Region::default()
        }];
        let mut unmatched = vec!["tpyo::*".to_owned()];
        unmatched.extend((profile.origin.rank > 0).then(|| "only_on_rank_0::*".to_owned()));
        profile.filter = Some(FilterUse {
            lacks_hooks: false,
            path: "my.filt".into(),
            excluded,
            unmatched_count: unmatched.len() as u32,
            unmatched,
        });
        profile.losses.events = 5;
    });
    assert_says(&find(&warnings, "kind", "filtered_communication")["text"], "halo::start");
    assert_says(
        &find(&warnings, "kind", "unmatched_patterns")["text"],
        "1 pattern matched no region: tpyo::*.",
    );
    assert_says(&find(&warnings, "kind", "losses")["text"], "15 timeline events");
}
