//! The figures of a report agree with each other, whatever was measured.

use std::collections::HashMap;
use std::fs;

use fastrand::Rng;
use profile_format::Document;
use profile_format::profile::Role;

use crate::made_up::{Plan, Tree};
use crate::*;

const COMMUNICATION: [&str; 5] = ["pack_s", "start_s", "wait_s", "communication_s", "copies_s"];
const THE_REST: [&str; 3] = ["compute_s", "device_wait_s", "other_s"];

/// Launches of a study with random backends, in which every trial on every rank has its own noise.
fn save_study(results: &Path, name: &str, rng: &mut Rng) {
    let mut plan = Plan { ranks: rng.u32(2..6), rounds: rng.u32(4..16), ..Plan::default() };
    plan.backends.iter_mut().for_each(|it| (it.1, it.2) = (1e-3 * rng.f64(), 40e-6 * rng.f64()));
    let noise = 0.5 * rng.f64().powi(4);
    for launch in 0..rng.choice([1, 1, 2, 3, 9]).unwrap() {
        let (plan, seed) =
            (Plan { launch: format!("{name}-{launch}"), ..plan.clone() }, rng.u64(..));
        plan.save_with(results, |study, _| {
            let rng = &mut Rng::with_seed(seed ^ u64::from(study.origin.rank));
            study.configuration.matrix.name = name.into();
            for round in &mut study.rounds {
                round.compute_s *= 1.0 + noise * rng.f64();
                round.trials.iter_mut().for_each(|it| it.products_s *= 1.0 + noise * rng.f64());
            }
        });
    }
}

fn save_program(results: &Path, name: &str, rng: &mut Rng) {
    let plan = Plan { ranks: rng.u32(2..6), launch: name.into(), ..Plan::default() };
    let roles = [Role::Compute, Role::Pack, Role::Wait, Role::Copy, Role::DeviceWait].map(Some);
    fs::create_dir(results.join(name)).unwrap();
    for rank in 0..plan.ranks {
        let mut tree = Tree::new(plan.origin(rank), name);
        for (place, role) in roles.into_iter().chain([None]).enumerate() {
            tree.profile.phases.extend((place == 2).then(|| "solve".to_owned()));
            tree.add(None, &format!("{role:?}"), role, 1, rng.f64());
        }
        tree.profile.elapsed_s = 6.0;
        tree.profile.save(&results.join(name)).unwrap();
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn sum(parts: &Value, keys: &[&str]) -> f64 {
    keys.iter().filter_map(|&key| parts[key].as_f64()).sum()
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// `page` is the run's section of the Markdown.
fn check_where_time_goes(run: &Value, page: &str) {
    let slowest = &run["slowest_ranks"][0];
    for row in items(&run["breakdown"]) {
        assert_eq!(row["slowest_rank"], slowest["rank"]);
        for parts in [&row["mean"], &row["slowest"]] {
            let communication_s = sum(parts, &COMMUNICATION);
            assert_near(&parts["total_s"], communication_s + sum(parts, &THE_REST), 1e-9);
            assert_near(&parts["all_communication_s"], communication_s, 1e-9);
            let share = communication_s / number(&parts["total_s"]);
            assert_near(&parts["communication_share"], share, 1e-9);
        }
        let start = format!("| {} | mean |", row["name"].as_str().unwrap());
        let line = page.lines().find(|line| line.starts_with(&start)).unwrap();
        assert_eq!(
            line.split(" | ").nth(3).unwrap(),
            percent(number(&row["mean"]["communication_share"]))
        );
    }
    for row in items(&run["efficiency"]) {
        assert_near(&row["load_balance"], 1.0 / (1.0 + number(&slowest["above_mean"])), 1e-9);
        let product = number(&row["load_balance"]) * number(&row["communication_efficiency"]);
        assert_near(&row["parallel_efficiency"], product, 1e-9);
    }
    for finding in items(&run["findings"]).iter().filter(|it| it["kind"] == "imbalance") {
        assert_says(&finding["text"], &format!("Rank {} on", slowest["rank"]));
    }
    let in_regions_s =
        items(&run["regions"]).iter().map(|it| number(&it["exclusive_s"])).sum::<f64>();
    let roots = items(&run["call_tree"]).iter().filter(|node| node["depth"] == 0);
    let in_roots_s = roots.map(|node| number(&node["mean_s"])).sum::<f64>();
    assert_near(&run["ranks"], in_regions_s / in_roots_s, 1e-9);
}

fn check_program(run: &Value) {
    let whole = &run["breakdown"][0];
    assert_near(&whole["mean"]["total_s"], 6.0, 1e-9);
    assert_says(&run["answer"], &percent(number(&whole["mean"]["communication_share"])));
    let own_work = |parts: &Value| sum(parts, &["compute_s", "other_s"]);
    assert_near(&run["slowest_ranks"][0]["compute_s"], own_work(&whole["slowest"]), 1e-9);
    assert_near(&run["efficiency"][0]["parallel_efficiency"], own_work(&whole["mean"]) / 6.0, 1e-9);
}

/// The headline, the table, the chart and the field for a solve's length all show one decision.
fn check_decision(run: &Value, markdown: &str, report: &Path, html: &str) {
    let (Some(leader), name) = (run["recommended"].as_str(), run["name"].as_str().unwrap()) else {
        return;
    };
    let marked = |choice: &str| {
        let rows = markdown.lines().filter(|line| {
            line.ends_with(&format!("| {choice} |")) && line.matches('|').count() == 8
        });
        Vec::from_iter(rows.map(|row| row.split(" | ").next().unwrap()[2..].to_owned()))
    };
    assert_eq!(
        (marked("use"), serde_json::json!(marked("tied"))),
        (vec![leader.to_owned()], run["tied"].clone()),
        "{name}"
    );
    if leader == "P2P" {
        return;
    }
    let gain_s = |backend: &Value| backend["break_even"]["gain_s"].as_f64();
    let own = named(&run["backends"], leader);
    for other in items(&run["backends"]).iter().filter(|it| gain_s(it) > gain_s(own)) {
        assert!(
            items(&run["tied"]).contains(&other["name"]),
            "{name}: {} leads, and is not named",
            other["name"]
        );
    }
    let chart =
        markdown.split("](").find_map(|link| link.split_once("-differences.svg")).unwrap().0;
    let chart = fs::read_to_string(report.join(format!("{chart}-differences.svg"))).unwrap();
    let baseline_s = number(&named(&run["backends"], "P2P")["product_s"]);
    let note = chart.split('>').find(|text| text.contains(": use<")).unwrap();
    assert!(note.starts_with(&percent(-gain_s(own).unwrap() / baseline_s)), "{name}: {note}");
    assert_eq!(chart.matches(": tied<").count(), items(&run["tied"]).len());

    let field = html
        .split(&format!("<h2>{name} at "))
        .nth(1)
        .unwrap_or(html)
        .split("<form class=\"lookup\">")
        .nth(1)
        .unwrap();
    let start = field.split("value=\"").nth(1).unwrap().split('"').next().unwrap();
    assert!(field.contains(&format!("<data value=\"{start}\">Use {leader} ")), "{name}: {start}");
    let sure_from = own["break_even"]["high"].as_u64().unwrap();
    for answer in field.split("</template>").next().unwrap().split("<data value=\"").skip(1) {
        let (products, text) = answer.split_once("\">").unwrap();
        let is_past = products.parse::<u64>().unwrap() >= sure_from.max(1);
        assert!(
            !is_past || text.starts_with("Use ") || text.contains("is likely to save"),
            "{name}: {text}"
        );
    }
}

#[test]
fn noisy_close_and_capped_studies_show_one_decision() {
    let (dir, rng) = (scratch(), &mut Rng::with_seed(28));
    // A page of more runs has no fields.
    for number in 0..24 {
        let mut plan =
            Plan { ranks: 2, rounds: 14, launch: format!("study{number}"), ..Plan::default() };
        let (spread, noise) = (0.1 * rng.f64(), 0.15 * rng.f64());
        for backend in &mut plan.backends[1..] {
            (backend.1, backend.2) = (1e-3 * rng.f64(), 8e-6 + 100e-6 * spread * rng.f64());
        }
        let seed = rng.u64(..);
        plan.save_with(dir.path(), |study, _| {
            let rng = &mut Rng::with_seed(seed);
            study.configuration.matrix.name = format!("study{number}");
            study.configuration.matrix.checksum = number.to_string();
            for trial in study.rounds.iter_mut().flat_map(|round| &mut round.trials) {
                trial.products_s *= 1.0 + noise * rng.f64();
                trial.exchanges_s *= if number % 3 == 0 { 0.1 } else { 1.0 };
            }
        });
    }
    let (report, folder) = (report(dir.path()), dir.path().join("report"));
    let [markdown, html] =
        ["report.md", "report.html"].map(|it| fs::read_to_string(folder.join(it)).unwrap());
    let sections: HashMap<_, _> =
        markdown.split("\n## ").filter_map(|it| it.split_once(" at ")).collect();
    for run in items(&report["runs"]) {
        check_study(run);
        check_decision(run, sections[run["name"].as_str().unwrap()], &folder, &html);
    }
    let count = |words: &str| {
        items(&report["runs"])
            .iter()
            .filter(|run| run["answer"].as_str().unwrap().contains(words))
            .count()
    };
    let cases = ["Use ", "told apart", "whole exchange"].map(count);
    assert!(cases[0] > 8 && cases[1] > 3 && cases[2] > 1, "{cases:?}");
}

fn check_study(run: &Value) {
    let holds = |interval: &Value, value: &Value| {
        interval["low"].is_null()
            || (number(&interval["low"])..=number(&interval["high"])).contains(&number(value))
    };
    let baseline = named(&run["backends"], "P2P");
    let is_explained = items(&run["warnings"]).iter().any(|warning| warning["kind"] == "drift");
    for backend in items(&run["backends"]).iter().filter(|backend| *backend != baseline) {
        let break_even = &backend["break_even"];
        assert!(holds(&backend["product_interval_s"], &backend["product_s"]));
        assert!(holds(&break_even["gain_interval_s"], &break_even["gain_s"]));
        assert!(holds(break_even, &break_even["n"]));
        match break_even["verdict"].as_str().unwrap() {
            "always" | "after" => assert!(number(&break_even["gain_interval_s"]["low"]) > 0.0),
            "never" | "until" => assert!(number(&break_even["gain_interval_s"]["high"]) < 0.0),
            _ => assert!(break_even["reason"].is_string() && run["recommended"] != backend["name"]),
        }
        let [base_s, own_s] = [baseline, backend].map(|backend| number(&backend["product_s"]));
        let gain_s = number(&break_even["gain_s"]);
        assert!(is_explained || (base_s - own_s - gain_s).abs() <= 0.05 * base_s);
        if run["recommended"] == backend["name"] {
            assert_says(
                &run["answer"],
                &format!("saves {} of each product", percent(gain_s / base_s)),
            );
        }
    }
}

#[test]
fn generated_reports_agree_with_themselves() {
    let (dir, rng) = (scratch(), &mut Rng::with_seed(5));
    for number in 0..30 {
        save_study(dir.path(), &format!("study{number}"), rng);
        save_program(dir.path(), &format!("program{number}"), rng);
    }
    let report = report(dir.path());
    let markdown = fs::read_to_string(dir.path().join("report/report.md")).unwrap();
    let sections: HashMap<_, _> =
        markdown.split("\n## ").filter_map(|it| it.split_once(" at ")).collect();
    let runs = items(&report["runs"]);
    for run in runs {
        check_where_time_goes(run, sections[run["name"].as_str().unwrap()]);
        if items(&run["backends"]).is_empty() { check_program(run) } else { check_study(run) }
    }
    let switches = runs.iter().filter(|run| run["answer"].as_str().unwrap().starts_with("Use "));
    assert!(runs.len() == 60 && switches.count() >= 5);
}
