//! Whole searches on made-up timings.

use fastrand::Rng;
use spmv_core::{CpuFormat, Partition};

use super::*;
use crate::batch::DeviceFormat;
use crate::launcher::RankLayout;

const BACKENDS: usize = 3;
const ROUNDS: usize = 4;

/// A machine and a matrix whose true times are known.
struct Truth {
    candidates: Vec<Variant>,
    /// For each candidate and backend.
    times_s: Vec<[f64; BACKENDS]>,
    random: Rng,
}

impl Truth {
    /// Each value of a setting has a factor, some close to the best and some far from it. Every
    /// combination strays from their product by another 2%, and a backend saves up to 8%.
    fn new(seed: u64, layouts: &[(u32, u32)]) -> Self {
        let layout = |&(ranks, threads)| (RankLayout { ranks, per_node: None }, Some(threads));
        let layouts = Vec::from_iter(layouts.iter().map(layout));
        let formats = Vec::from_iter(CpuFormat::ALL.iter().copied().map(DeviceFormat::Cpu));
        let candidates =
            Variant::all(&layouts, &[Partition::Block, Partition::Graph], &formats, &[]);
        let random = &mut Rng::with_seed(seed);
        let mut factors = |count| Vec::from_iter((0..count).map(|_| 1.0 + random.f64().powi(2)));
        let [of_layout, of_partition, of_format] =
            [layouts.len(), 2, formats.len()].map(&mut factors);
        let savings = [0.0, 0.08 * random.f64(), 0.08 * random.f64() - 0.04];
        let times = |it: &Variant| {
            let layout = layouts.iter().position(|&other| other == (it.layout, it.threads));
            let format = formats.iter().position(|&other| Some(other) == it.format);
            let partition = of_partition[usize::from(it.partition == Some(Partition::Graph))];
            let time_s = of_layout[layout.unwrap()] * partition * of_format[format.unwrap()];
            let time_s = time_s * noise(random, 0.02);
            savings.map(|saving| time_s * if it.layout.ranks > 1 { 1.0 - saving } else { 1.0 })
        };
        Self { times_s: candidates.iter().map(times).collect(), candidates, random: random.fork() }
    }

    /// Launches differ by 3%, and one in twenty takes up to three times as long. Rounds differ by 1.5%.
    fn launch(&mut self, candidate: usize, stage: Stage) -> Launch {
        let random = &mut self.random;
        let mishap = if random.u32(..20) == 0 { 1.0 + 2.0 * random.f64().powi(2) } else { 1.0 };
        let luck = mishap * noise(random, 0.03);
        let mut rounds =
            |time_s| Vec::from_iter((0..ROUNDS).map(|_| luck * time_s * noise(random, 0.015)));
        let times = LaunchTimes {
            backends: self.times_s[candidate].map(&mut rounds).to_vec(),
            control: rounds(self.times_s[candidate][0]),
            ..LaunchTimes::default()
        };
        let best_s = times.best_s().unwrap();
        let seconds = if stage == Stage::Final { 1.0 } else { 0.8 };
        Launch { candidate, stage, seconds, outcome: Outcome::Timed(times, best_s) }
    }

    /// Goes on with `search`. `mishap` may give a launch another outcome.
    fn run(&mut self, search: &mut Search, mishap: impl Fn(&Variant, usize) -> Option<Outcome>) {
        while let Some((candidate, stage)) = search.next() {
            let launch = self.launch(candidate, stage);
            let outcome = mishap(&self.candidates[candidate], search.launches.len());
            search.launches.push(Launch { outcome: outcome.unwrap_or(launch.outcome), ..launch });
        }
    }

    fn search(&mut self, budget_s: f64) -> Search {
        let mut search = self.new_search(budget_s);
        self.run(&mut search, |_, _| None);
        search
    }

    fn new_search(&self, budget_s: f64) -> Search {
        Search { candidates: self.candidates.clone(), budget_s, launches: Vec::new() }
    }

    /// The true time of what `search` chose, and its estimate.
    fn choice(&self, search: &Search) -> (f64, paired_stats::Estimate) {
        let finalists = search.finalists();
        let (entry, time) = search.ranking(&finalists, search.stages().1).order()[0];
        (self.times_s[finalists[entry.configuration]][entry.backend], time)
    }

    fn best_s(&self) -> f64 {
        self.times_s.iter().flatten().copied().fold(f64::INFINITY, f64::min)
    }
}

/// A log-normal factor, by the method of Box and Muller.
fn noise(random: &mut Rng, deviation: f64) -> f64 {
    let radius = (-2.0 * (1.0 - random.f64()).ln()).sqrt();
    (deviation * radius * (std::f64::consts::TAU * random.f64()).cos()).exp()
}

const TWO_CORES: [(u32, u32); 3] = [(2, 1), (1, 2), (1, 1)];
const EIGHT_CORES: [(u32, u32); 9] =
    [(8, 1), (4, 2), (2, 4), (1, 8), (4, 1), (1, 4), (2, 1), (1, 2), (1, 1)];

#[test]
fn the_choice_is_within_3_percent_of_the_best_in_95_percent_of_searches() {
    const SEARCHES: u64 = 100;
    for (layouts, budget_s) in [(&TWO_CORES[..], 60.0), (&EIGHT_CORES, 120.0)] {
        let (mut close, mut covered, mut intervals) = (0, 0, 0);
        for seed in 0..SEARCHES {
            let mut truth = Truth::new(seed, layouts);
            let search = truth.search(budget_s);
            assert!(search.spent_s() <= budget_s + 0.25);
            let (chosen_s, estimate) = truth.choice(&search);
            close += u64::from(chosen_s <= 1.03 * truth.best_s());
            intervals += u64::from(estimate.interval.is_some());
            covered += u64::from(!estimate.surely_below(chosen_s));
        }
        println!("{budget_s} s: {close} of {SEARCHES} within 3%, {covered} not flattered");
        assert!(100 * close >= 95 * SEARCHES, "{close}");
        assert!(intervals == SEARCHES && 100 * covered >= 95 * SEARCHES, "{covered}");
    }
}

#[test]
fn finalists_take_turns_and_include_the_defaults() {
    let search = Truth::new(1, &EIGHT_CORES).search(120.0);
    let (finalists, (screening, finals)) = (search.finalists(), search.stages());
    assert!(
        finalists.contains(&DEFAULTS) && screening.iter().all(|it| it.stage == Stage::Screening)
    );
    let tried = without_repeats(screening.iter().map(|launch| launch.candidate));
    assert!(2 * tried.len() < search.candidates.len(), "{}", tried.len());
    for turn in finals.chunks_exact(finalists.len()) {
        assert!(finalists.iter().all(|&it| turn.iter().any(|launch| launch.candidate == it)));
    }
}

#[test]
fn a_finished_search_goes_on_only_with_a_larger_budget() {
    let mut truth = Truth::new(2, &EIGHT_CORES);
    let mut search = truth.search(20.0);
    let (screened, finalists) = (search.stages().0.len(), search.finalists());
    assert!(search.next().is_none() && search.screening().is_cut_short());
    search.budget_s = 35.0;
    truth.run(&mut search, |_, _| None);
    assert_eq!((search.stages().0.len(), search.finalists()), (screened, finalists));
    search.budget_s = 200.0;
    truth.run(&mut search, |_, _| None);
    assert!(!search.screening().is_cut_short() && truth.choice(&search).0 <= 1.03 * truth.best_s());
}

#[test]
fn what_fails_or_hangs_is_left_out_but_one_failure_is_forgiven() {
    let mut truth = Truth::new(3, &TWO_CORES);
    let mut search = truth.new_search(60.0);
    let is_ell = |it: &Variant| it.format == Some(DeviceFormat::Cpu(CpuFormat::Ell));
    truth.run(&mut search, |candidate, number| match candidate.partition {
        Some(Partition::Graph) => Some(Outcome::Hung),
        _ => (number == 0 || is_ell(candidate)).then_some(Outcome::Failed),
    });
    let count = |is_it: fn(&Outcome) -> bool| {
        search.launches.iter().filter(|it| is_it(&it.outcome)).count()
    };
    assert!(
        count(|it| matches!(it, Outcome::Hung)) == 1
            && count(|it| matches!(it, Outcome::Failed)) <= 3
    );
    assert!(search.finalists().contains(&DEFAULTS));
    assert!(search.stages().1.iter().all(|launch| launch.times().is_some()));

    let mut hopeless = truth.new_search(60.0);
    truth.run(&mut hopeless, |_, _| Some(Outcome::Failed));
    assert_eq!(hopeless.launches.len(), MOST_FRUITLESS_LAUNCHES);
}
