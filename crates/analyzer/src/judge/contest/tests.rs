//! The verdicts on made-up rounds whose truth is known.

use fastrand::Rng;

use super::*;
use crate::model::{LaunchTimes, PRODUCT, Sample};

const STUDIES: usize = 1000;

/// A backend's true set-up and product time.
type Truth = (f64, f64);
const P2P: Truth = (100e-6, 50e-6);

#[derive(Clone, Copy, Debug, Default)]
struct Weather {
    /// The standard deviation of a product's time, as a share.
    jitter: f64,
    /// How much slower the machine is at the end of a launch, as a share.
    drift: f64,
    /// The chance that a trial takes three times as long.
    outliers: f64,
    /// The standard deviation of what a launch adds to one backend in all its rounds.
    launch_bias: f64,
}

const CALM: Weather = Weather { jitter: 0.01, drift: 0.0, outliers: 0.0, launch_bias: 0.0 };
const STORMS: [Weather; 4] = [
    CALM,
    Weather { drift: 0.3, ..CALM },
    Weather { outliers: 0.05, ..CALM },
    Weather { drift: 0.3, outliers: 0.05, ..CALM },
];

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// Shuffled rounds of P2P, its control, and challengers named "0", "1" and so on.
fn launch(challengers: &[Truth], rounds: usize, weather: Weather, rng: &mut Rng) -> LaunchTimes {
    let mut entrants = vec![("P2P".to_owned(), false, P2P), ("P2P".to_owned(), true, P2P)];
    for (number, &(setup, product)) in challengers.iter().enumerate() {
        let biased = product * (1.0 + weather.launch_bias * normal(rng));
        entrants.push((number.to_string(), false, (setup, biased)));
    }
    let (trials, mut done) = ((rounds * entrants.len()) as f64, 0.0);
    let round = |_| {
        rng.shuffle(&mut entrants);
        let trial = |(name, control, (setup, product)): &(String, bool, Truth)| {
            done += 1.0;
            let slowdown = (1.0 + weather.drift * done / trials)
                * if rng.f64() < weather.outliers { 3.0 } else { 1.0 };
            Sample {
                name: name.clone(),
                control: *control,
                setup_s: Some(setup * slowdown * (1.0 + 5.0 * weather.jitter * normal(rng))),
                product_s: Some(product * slowdown * (1.0 + weather.jitter * normal(rng))),
                ..Sample::default()
            }
        };
        RoundTimes { samples: entrants.iter().map(trial).collect(), ..RoundTimes::default() }
    };
    LaunchTimes { rounds: (0..rounds).map(round).collect(), ..LaunchTimes::default() }
}

fn contest(timings: &Timings, challengers: usize) -> Contest<'_> {
    Contest { timings, baseline: "P2P", challengers, measure: PRODUCT }
}

fn calm_timings(challenger: Truth, rounds: usize) -> Timings {
    Timings::new([launch(&[challenger], rounds, CALM, &mut Rng::with_seed(1))])
}

fn first_verdict(timings: &Timings) -> BreakEven {
    contest(timings, 1).judge(Challenger::Named("0"))
}

#[test]
fn each_kind_of_challenger_gets_its_verdict() {
    for (challenger, verdict, n) in [
        ((50e-6, 40e-6), Verdict::Always, Some(0)),
        ((500e-6, 40e-6), Verdict::After, Some(40)),
        ((20e-6, 60e-6), Verdict::Until, Some(8)),
        ((500e-6, 60e-6), Verdict::Never, None),
        ((95e-6, 90e-6), Verdict::Never, None),
        ((500e-6, 50e-6), Verdict::Unresolved, None),
    ] {
        let found = first_verdict(&calm_timings(challenger, 400));
        assert_eq!((found.verdict, found.n), (verdict, n), "{challenger:?}");
    }
}

#[test]
fn too_few_rounds_give_an_estimate_and_say_how_many_it_takes() {
    let found = first_verdict(&calm_timings((500e-6, 40e-6), 5));
    assert_eq!((found.verdict, found.low), (Verdict::Unresolved, None));
    assert!((30..50).contains(&found.n.unwrap()));
    assert!(found.reason.unwrap().ends_with("it takes 6 rounds"));
}

#[test]
fn a_gain_within_the_controls_difference_is_unresolved() {
    let mut timings = calm_timings((500e-6, 45e-6), 20);
    assert_eq!(first_verdict(&timings).verdict, Verdict::After);
    let samples = timings.launches[0].rounds.iter_mut().flat_map(|round| &mut round.samples);
    samples.filter(|sample| sample.control).for_each(|control| control.product_s = Some(60e-6));
    assert!(first_verdict(&timings).reason.unwrap().starts_with("P2P differs from itself"));
    assert_eq!(contest(&timings, 1).sure_saving("0", 10_000), None);
}

#[test]
fn a_saving_is_sure_only_past_the_crossing() {
    let timings = calm_timings((500e-6, 40e-6), 20);
    assert_eq!(contest(&timings, 1).sure_saving("0", 20), None);
    assert!((contest(&timings, 1).sure_saving("0", 100).unwrap() - 600e-6).abs() < 50e-6);
}

/// How often the interval holds a planted n* of 4,000, which is large so that rounding is no help.
fn coverage(launches: usize, rounds: usize, weather: Weather) -> f64 {
    let rng = &mut Rng::with_seed(2);
    let covers = |_: &usize| {
        let timings =
            Timings::new((0..launches).map(|_| launch(&[(40.1e-3, 40e-6)], rounds, weather, rng)));
        let found = first_verdict(&timings);
        found.low.zip(found.high).is_some_and(|(low, high)| (low..=high).contains(&4000))
    };
    (0..STUDIES).filter(covers).count() as f64 / STUDIES as f64
}

#[test]
fn the_interval_covers_a_planted_crossing_about_95_times_in_100() {
    for weather in STORMS {
        let coverage = coverage(1, 20, weather);
        println!("{weather:?}: covered {coverage}");
        assert!((0.93..0.98).contains(&coverage), "{weather:?}: {coverage}");
    }
}

#[test]
fn only_several_launches_cover_what_differs_between_launches() {
    let weather = Weather { launch_bias: 0.03, ..CALM };
    let (one, several) = (coverage(1, 20, weather), coverage(9, 5, weather));
    println!("covered {one} from one launch and {several} from nine");
    assert!(one < 0.7 && (0.93..0.98).contains(&several), "{one}, {several}");
}

#[test]
fn four_identical_backends_get_any_false_verdict_at_most_5_times_in_100() {
    let rng = &mut Rng::with_seed(3);
    for weather in STORMS {
        let is_fooled = |_: &usize| {
            let timings = Timings::new([launch(&[P2P; 4], 20, weather, rng)]);
            let verdict = |name| contest(&timings, 4).judge(Challenger::Named(name)).verdict;
            ["0", "1", "2", "3"].map(verdict) != [Verdict::Unresolved; 4]
        };
        let fooled = (0..STUDIES).filter(is_fooled).count();
        println!("{weather:?}: fooled {fooled} times in {STUDIES}");
        assert!(fooled <= STUDIES / 20, "{weather:?}: {fooled}");
    }
}
