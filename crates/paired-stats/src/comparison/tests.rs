//! The verdicts on made-up rounds whose truth is known.

use fastrand::Rng;

use super::*;

const STUDIES: usize = 1000;

/// A backend's true set-up and product time.
type Truth = (f64, f64);
const BASELINE: Truth = (100e-6, 50e-6);

#[derive(Clone, Copy, Debug, Default)]
struct Noise {
    /// The standard deviation of a product's time, as a share.
    jitter: f64,
    /// How much slower the machine is at the end of a launch, as a share.
    drift: f64,
    /// The chance that a trial takes three times as long.
    outliers: f64,
    /// The standard deviation of what a launch adds to one backend in all its rounds.
    launch_bias: f64,
}

const CALM: Noise = Noise { jitter: 0.01, drift: 0.0, outliers: 0.0, launch_bias: 0.0 };
const NOISES: [Noise; 4] = [
    CALM,
    Noise { drift: 0.3, ..CALM },
    Noise { outliers: 0.05, ..CALM },
    Noise { drift: 0.3, outliers: 0.05, ..CALM },
];

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// Each round's times of the baseline, of its control and of each challenger, run in shuffled order.
fn launch(challengers: &[Truth], rounds: usize, noise: Noise, rng: &mut Rng) -> Vec<Vec<Truth>> {
    let mut truths = vec![BASELINE; 2];
    for &(setup, product) in challengers {
        truths.push((setup, product * (1.0 + noise.launch_bias * normal(rng))));
    }
    let mut order = Vec::from_iter(0..truths.len());
    let (trials, mut done) = ((rounds * truths.len()) as f64, 0.0);
    let round = |_| {
        rng.shuffle(&mut order);
        let mut times = truths.clone();
        for &place in &order {
            done += 1.0;
            let outlier = if rng.f64() < noise.outliers { 3.0 } else { 1.0 };
            let slowdown = (1.0 + noise.drift * done / trials) * outlier;
            times[place].0 *= slowdown * (1.0 + 5.0 * noise.jitter * normal(rng));
            times[place].1 *= slowdown * (1.0 + noise.jitter * normal(rng));
        }
        times
    };
    (0..rounds).map(round).collect()
}

fn comparison(launches: &[Vec<Vec<Truth>>], challenger: usize) -> PairedComparison {
    let pairs = |place: usize| {
        let pair = |times: &Vec<Truth>| Pair {
            gain_s: times[0].1 - times[place].1,
            extra_setup_s: Some(times[place].0 - times[0].0),
        };
        launches.iter().map(|rounds| rounds.iter().map(pair).collect()).collect()
    };
    PairedComparison::new(pairs(2 + challenger), launches[0][0].len() - 2).with_control(pairs(1))
}

fn calm_launch(challenger: Truth, rounds: usize) -> Vec<Vec<Truth>> {
    launch(&[challenger], rounds, CALM, &mut Rng::with_seed(1))
}

fn judged(launches: &[Vec<Vec<Truth>>]) -> BreakEven {
    comparison(launches, 0).break_even()
}

const FASTER: Truth = (500e-6, 40e-6);
const SLOWER: Truth = (500e-6, 60e-6);

#[test]
fn each_kind_of_challenger_gets_its_verdict() {
    for (challenger, verdict, n) in [
        ((50e-6, 40e-6), Verdict::Always, Some(0)),
        (FASTER, Verdict::After, Some(40)),
        ((20e-6, 60e-6), Verdict::Until, Some(8)),
        (SLOWER, Verdict::Never, None),
        ((95e-6, 90e-6), Verdict::Never, None),
        ((500e-6, 50e-6), Verdict::Unresolved, None),
    ] {
        let found = judged(&[calm_launch(challenger, 400)]);
        assert_eq!((found.verdict, found.n), (verdict, n), "{challenger:?}");
    }
}

#[test]
fn too_few_rounds_give_an_estimate_and_say_how_many_it_takes() {
    let found = judged(&[calm_launch(FASTER, 5)]);
    assert_eq!((found.verdict, found.low), (Verdict::Unresolved, None));
    assert!((30..50).contains(&found.n.unwrap()));
    assert_eq!(found.reason, Some(Reason::TooFewSamples { samples: 5, needed: 6 }));
}

#[test]
fn a_gain_within_the_controls_difference_is_unresolved() {
    let mut launches = [calm_launch((500e-6, 45e-6), 20)];
    assert_eq!(judged(&launches).verdict, Verdict::After);
    launches[0].iter_mut().for_each(|times| times[1].1 = 60e-6);
    assert_eq!(judged(&launches).reason, Some(Reason::WithinControl));
    assert!(!judged(&launches).saving(10_000).unwrap().is_sure);
}

#[test]
fn a_saving_is_sure_only_past_the_crossing() {
    let break_even = judged(&[calm_launch(FASTER, 20)]);
    assert!(!break_even.saving(20).unwrap().is_sure);
    assert!(break_even.saving(100).unwrap().is_sure);
    assert!((break_even.saving(100).unwrap().seconds - 600e-6).abs() < 50e-6);
}

#[test]
fn more_launches_that_agree_never_say_less() {
    let (rng, mut launches) = (&mut Rng::with_seed(4), Vec::new());
    for count in 1..12 {
        launches.push(launch(&[FASTER], 20, Noise { launch_bias: 0.03, ..CALM }, rng));
        let reach = match count {
            1 => Reach::OneLaunch,
            2..6 => Reach::TheseLaunches,
            _ => Reach::AnyLaunch,
        };
        let found = judged(&launches);
        assert_eq!((found.verdict, found.reach), (Verdict::After, Some(reach)), "{count}");
    }
}

#[test]
fn a_launch_that_leans_the_other_way_counts_unless_it_was_cut_short() {
    let with_last = |agreeing, rounds| {
        let mut launches = vec![calm_launch(FASTER, 20); agreeing];
        launches.push(calm_launch(SLOWER, rounds));
        judged(&launches)
    };
    assert_eq!(with_last(3, 20).reason, Some(Reason::LaunchesDisagree { ahead: 3, launches: 4 }));
    assert_eq!([with_last(3, 1).verdict, with_last(5, 1).verdict], [Verdict::After; 2]);
}

/// How often the interval holds a planted n* of 4,000, which is large so that rounding is no help.
fn coverage(launches: usize, rounds: usize, noise: Noise) -> f64 {
    let rng = &mut Rng::with_seed(2);
    let covers = |_: &usize| {
        let launches = (0..launches).map(|_| launch(&[(40.1e-3, 40e-6)], rounds, noise, rng));
        let found = judged(&Vec::from_iter(launches));
        found.low.zip(found.high).is_some_and(|(low, high)| (low..=high).contains(&4000))
    };
    (0..STUDIES).filter(covers).count() as f64 / STUDIES as f64
}

#[test]
fn the_interval_covers_a_planted_crossing_about_95_times_in_100() {
    for noise in NOISES {
        let coverage = coverage(1, 20, noise);
        println!("{noise:?}: covered {coverage}");
        assert!((0.93..0.98).contains(&coverage), "{noise:?}: {coverage}");
    }
}

#[test]
fn only_several_launches_cover_what_differs_between_launches() {
    let noise = Noise { launch_bias: 0.03, ..CALM };
    let (one, several) = (coverage(1, 20, noise), coverage(9, 5, noise));
    println!("covered {one} from one launch and {several} from nine");
    assert!(one < 0.7 && (0.93..0.98).contains(&several), "{one}, {several}");
}

#[test]
fn four_identical_backends_get_any_false_verdict_at_most_5_times_in_100() {
    let rng = &mut Rng::with_seed(3);
    for noise in NOISES {
        let is_fooled = |_: &usize| {
            let launches = [launch(&[BASELINE; 4], 20, noise, rng)];
            let verdict = |challenger| comparison(&launches, challenger).break_even().verdict;
            [0, 1, 2, 3].map(verdict) != [Verdict::Unresolved; 4]
        };
        let fooled = (0..STUDIES).filter(is_fooled).count();
        println!("{noise:?}: fooled {fooled} times in {STUDIES}");
        assert!(fooled <= STUDIES / 20, "{noise:?}: {fooled}");
    }
}
