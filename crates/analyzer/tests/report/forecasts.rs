//! Forecasts on a made-up cluster, against its true times.

use std::fs;
use std::path::Path;

use profile_format::Document;
use profile_format::calibration::Route;
use profile_format::conditions::CpuWait;
use profile_format::plan::Plan;
use profile_format::study::{Message, Status, Study};
use serde_json::{Value, json};

use crate::made_up_cluster::{Size, compute_s, plan};
use crate::{
    analyzer, assert_near, assert_says, find, items, json, named, report, scratch, stdout,
};

fn forecasts(results: &Path) -> Vec<Value> {
    items(&report(results)["forecasts"]).to_vec()
}

fn ends(interval: &Value) -> [f64; 2] {
    ["low", "high"].map(|end| interval[end].as_f64().unwrap())
}

fn on_two_and_three_nodes(results: &Path) {
    [2, 3].into_iter().for_each(|ranks| Size::nodes(ranks).run(results));
}

#[test]
fn two_and_three_nodes_foretell_thousands() {
    let results = scratch();
    on_two_and_three_nodes(results.path());
    plan(results.path(), &[4096, 8, 64], None);
    plan(results.path(), &[16_384, 64], None);
    let forecasts = forecasts(results.path());
    assert_eq!(forecasts.len(), 4);
    let truths = [(8, "MPI_PUT"), (64, "MPI_PUT"), (4096, "P2P"), (16_384, "P2P")];
    for (forecast, (ranks, best)) in forecasts.iter().zip(truths) {
        let size = Size::nodes(ranks);
        assert_eq!((&forecast["nodes"], &forecast["backend"]), (&json!(ranks), &json!(best)));
        assert_near(&forecast["product_s"], size.product_s(best), 0.03);
        assert_near(&forecast["exchange_s"], size.exchange_s(best), 0.03);
        let share = 1.0 - compute_s(size.entries()) / size.product_s(best);
        assert_near(&forecast["communication_share"], share, 0.05);
        let [low, high] = ends(&forecast["product_interval_s"]);
        assert!((low..high).contains(&size.product_s(best)) && high < 1.4 * low, "{forecast:#}");
        assert_eq!((&forecast["reason"], &forecast["warnings"]), (&Value::Null, &json!([])));
    }
    // Those blocks fit in the cache, and no measured one did.
    assert_near(&forecasts[1]["compute_s"], 0.4e-9 * 37_500.0, 0.01);

    let (break_even, truth) = (&forecasts[0]["break_even"], Size::nodes(8).break_even());
    assert_eq!(break_even["verdict"], "after");
    assert_near(&break_even["n"], truth, 0.1);
    assert!(ends(break_even)[0] < truth && truth < ends(break_even)[1]);
    assert_eq!(named(&forecasts[2]["backends"], "MPI_PUT")["break_even"]["verdict"], "never");
}

#[test]
fn a_short_solve_keeps_the_cheap_set_up() {
    let results = scratch();
    on_two_and_three_nodes(results.path());
    plan(results.path(), &[8], None);
    let best = |products: f64| {
        let report =
            json(analyzer("report", results.path()).arg(format!("--products={products:.0}")));
        report["forecasts"][0]["backend"].clone()
    };
    let break_even = Size::nodes(8).break_even();
    assert_eq!([best(break_even / 2.0), best(2.0 * break_even)], ["P2P", "MPI_PUT"]);
}

#[test]
fn backends_that_meet_are_tied_and_ranks_stop_paying_where_messages_stop_shrinking() {
    let results = scratch();
    on_two_and_three_nodes(results.path());
    plan(results.path(), &[256, 16_384, 32_768], None);
    let forecasts = forecasts(results.path());
    let tied = Vec::from_iter(forecasts.iter().map(|it| items(&it["tied"]).len()));
    assert_eq!((tied, &forecasts[0]["backend"]), (vec![1, 0, 0], &json!("P2P")));
    assert_eq!(named(&forecasts[0]["backends"], "MPI_PUT")["break_even"]["verdict"], "unresolved");
    let limit = &forecasts[0]["scaling_limit"];
    assert_eq!((&limit["ranks"], &limit["is_largest"]), (&json!(16_384), &json!(false)));
}

#[test]
fn the_interval_holds_the_error_on_a_measured_size() {
    let results = scratch();
    Size::nodes(2).run(results.path());
    // A third node brings a cost that no message shows.
    Size::nodes(3).run_with(results.path(), |file| {
        let trials = file.rounds.iter_mut().flat_map(|round| &mut round.trials);
        trials.for_each(|trial| trial.products_s *= 1.8);
    });
    plan(results.path(), &[64], None);
    let forecast = &forecasts(results.path())[0];
    let (product_s, [low, high]) =
        (forecast["product_s"].as_f64().unwrap(), ends(&forecast["product_interval_s"]));
    assert!(high > 1.6 * product_s && low < product_s / 1.6, "{forecast:#}");
}

#[test]
fn ranks_of_a_node_share_its_link() {
    let exchange_s = |slowdown: f64| {
        let results = scratch();
        Size::one_node(2).run(results.path());
        Size::nodes(2).run_with(results.path(), |file| {
            let Some(calibration) = &mut file.conditions.calibration else { return };
            for mut costs in calibration.messages.clone() {
                (costs.route, costs.pairs_per_link) = (Route::SharedLink, 2);
                costs.by_size.iter_mut().for_each(|point| point.1 *= slowdown);
                calibration.messages.push(costs);
            }
        });
        plan(results.path(), &[16], Some(4));
        named(&forecasts(results.path())[0]["backends"], "P2P")["exchange_s"].clone()
    };
    // The two ends of a node's chain each have a message between nodes, and one within.
    let [within, between] = [Size::one_node(16), Size::nodes(16)].map(|it| it.exchange_s("P2P"));
    assert_near(&exchange_s(1.0), (within + between) / 2.0, 0.03);
    assert_near(&exchange_s(2.0), between, 0.03);
}

#[test]
fn messages_queue_for_their_receivers_as_far_as_the_runs_show() {
    let message_s = |ranks| Size::nodes(ranks).message_s("P2P");
    // Sent in order, the last rank's first message waits for all but one of its sender's others.
    let in_order = |ranks: u32| f64::from(2 * ranks - 3);
    for messages in [in_order, |ranks| f64::from(ranks - 1)] {
        let results = scratch();
        for ranks in [2, 4] {
            Size::nodes(ranks).run_with(results.path(), |file| {
                let Study { origin, share, rounds, schedule, .. } = file;
                let (others, bytes) =
                    ((0..ranks).filter(|&it| it != origin.rank), share.sends[0].bytes);
                share.sends = others.map(|peer| Message { peer, bytes }).collect();
                let block_s =
                    f64::from(schedule.block_exchanges) * messages(ranks) * message_s(ranks);
                rounds
                    .iter_mut()
                    .flat_map(|it| &mut it.trials)
                    .for_each(|it| it.exchanges_s = block_s);
            });
        }
        let path = plan(results.path(), &[16], None);
        let mut all_to_all = Plan::load(&path).unwrap();
        for (rank, receives) in (0..).zip(&mut all_to_all.halos[0].receives) {
            let values = receives[0].1;
            *receives = (0..16).filter(|&it| it != rank).map(|peer| (peer, values)).collect();
        }
        all_to_all.save(path.parent().unwrap()).unwrap();
        let forecast = &forecasts(results.path())[0];
        assert_near(
            &named(&forecast["backends"], "P2P")["exchange_s"],
            messages(16) * message_s(16),
            0.05,
        );
    }
}

#[test]
fn runs_on_one_node_say_nothing_of_several() {
    let results = scratch();
    [2, 4].into_iter().for_each(|ranks| Size::one_node(ranks).run(results.path()));
    plan(results.path(), &[1, 8, 64], None);
    let [larger, full, several] = &forecasts(results.path())[..] else { panic!() };

    assert_near(&full["product_s"], Size::one_node(8).product_s("MPI_PUT"), 0.05);
    // Twice as many ranks as were timed may get no more from the node's memory.
    assert_says(&find(&full["warnings"], "kind", "fuller_nodes")["text"], "4 ranks on a node");
    assert!(ends(&full["product_interval_s"])[1] > compute_s(Size::one_node(4).entries()));

    for key in ["backend", "product_s", "product_interval_s", "exchange_s", "break_even"] {
        assert!(several[key].is_null() && larger[key].is_null(), "{key}");
    }
    assert_says(&several["reason"], "sweep --ranks 16,24 --ranks-per-node 8");
    assert_says(&larger["reason"], "smaller blocks");
}

fn make_busy(file: &mut Study) {
    file.conditions.cpu_wait = Some(CpuWait { elapsed_s: 1.0, waited_s: 0.5 });
    file.rounds.iter_mut().for_each(|round| round.compute_s *= 2.0);
}

#[test]
fn a_busy_run_on_one_node_gives_way_to_a_quiet_one() {
    let results = scratch();
    Size::one_node(4).run(results.path());
    plan(results.path(), &[8, 16], None);
    let quiet = forecasts(results.path());
    Size::one_node(16).run_with(results.path(), make_busy);
    assert_eq!(forecasts(results.path()), quiet);
    assert!(quiet[0]["product_s"].is_number() && quiet[1]["product_s"].is_null());
}

#[test]
fn a_busy_run_across_nodes_gives_no_compute_and_widens_the_interval() {
    let results = scratch();
    Size::nodes(2).run(results.path());
    Size::nodes(3).run_with(results.path(), make_busy);
    plan(results.path(), &[3], None);
    let forecast = &forecasts(results.path())[0];
    assert_near(&forecast["compute_s"], compute_s(Size::nodes(3).entries()), 0.03);
    assert!(
        ends(&forecast["product_interval_s"])[0] < 0.5 * forecast["product_s"].as_f64().unwrap()
    );
    assert_says(&find(&forecast["warnings"], "kind", "busy")["text"], "waited for their cores");
}

#[test]
fn what_is_lacking_is_named() {
    let results = scratch();
    let path = plan(results.path(), &[64], Some(4));
    let alone = report(results.path());
    assert_says(&alone["answer"], "no forecast for 64 ranks");
    assert_says(&alone["forecasts"][0]["reason"], "no finished study");

    Size::nodes(2).run_with(results.path(), |file| file.conditions.calibration = None);
    assert_says(&forecasts(results.path())[0]["reason"], "--calibrate");
    Size::nodes(3).run(results.path());
    assert_says(&forecasts(results.path())[0]["reason"], "no run had two ranks on one node");

    fs::write(&path, fs::read_to_string(&path).unwrap().replace("[[[1,", "[[[64,")).unwrap();
    let damaged = report(results.path());
    assert_eq!((&damaged["forecasts"], &damaged["complete"]), (&json!([]), &json!(false)));
}

#[test]
fn a_backend_that_failed_at_any_size_is_not_forecast() {
    let results = scratch();
    Size::nodes(2).run(results.path());
    Size::nodes(3).run_with(results.path(), |file| file.backends[1].status = Status::Failed);
    plan(results.path(), &[8], None);
    let forecast = &forecasts(results.path())[0];
    assert_eq!((&forecast["backend"], items(&forecast["backends"]).len()), (&json!("P2P"), 1));
}

#[test]
fn every_output_marks_a_forecast_as_one() {
    let results = scratch();
    on_two_and_three_nodes(results.path());
    plan(results.path(), &[64], None);
    let terminal = stdout(&mut analyzer("report", results.path()));
    let file = |name| fs::read_to_string(results.path().join("report").join(name)).unwrap();
    for text in [terminal, file("report.md"), file("report.html")] {
        assert!(text.contains("Forecast, not measured: at 64 ranks on 64 nodes"), "{text}");
    }
    assert!(file("forecast.svg").contains("forecast, not measured"));
    assert!(file("forecasts.csv").starts_with("forecast,ranks,nodes,name,product_s"));
    assert_eq!(items(&report(results.path())["runs"]).len(), 2);
}
