//! Two sets of launches that form no pairs: the confidence interval of Hodges and Lehmann, which
//! inverts the rank-sum test of Wilcoxon, Mann and Whitney.

use crate::estimate::Interval;

/// With more samples a side, the number of their orders would not fit 128 bits.
const MOST_LAUNCHES: usize = 60;

/// For the factor by which `slow` takes longer than `fast`, if there are samples enough. Of more
/// than [`MOST_LAUNCHES`], the last count.
pub(crate) fn ratio_interval(slow: &[f64], fast: &[f64], risk: f64) -> Option<Interval> {
    let [slow, fast] = [slow, fast].map(|all| &all[all.len().saturating_sub(MOST_LAUNCHES)..]);
    let outside = trimmed(slow.len(), fast.len(), risk)?;
    let mut ratios = Vec::from_iter(slow.iter().flat_map(|a| fast.iter().map(move |b| a / b)));
    ratios.sort_by(f64::total_cmp);
    Some(Interval { low: ratios[outside], high: ratios[ratios.len() - 1 - outside] })
}

/// The fewest launches of each of two configurations that give an interval.
pub(crate) fn launches_needed(risk: f64) -> usize {
    (1..MOST_LAUNCHES).find(|&each| trimmed(each, each, risk).is_some()).unwrap_or(MOST_LAUNCHES)
}

/// How many of the `m * n` sorted ratios lie outside the interval at each end.
fn trimmed(m: usize, n: usize, risk: f64) -> Option<usize> {
    // The orders of two samples with `u` inversions are counted by the coefficient of `q^u` in the
    // Gaussian binomial, which is the product over `i` of `(1 - q^(n+i)) / (1 - q^i)`.
    let mut orders = vec![0_i128; m * n + 1];
    orders[0] = 1;
    for i in 1..=m {
        (n + i..orders.len()).rev().for_each(|u| orders[u] -= orders[u - n - i]);
        (i..orders.len()).for_each(|u| orders[u] += orders[u - i]);
    }
    let (all, mut tail) = (orders.iter().sum::<i128>() as f64, 0.0);
    let within_risk = |&inversions: &usize| {
        tail += orders[inversions] as f64;
        2.0 * tail / all <= risk
    };
    (0..m * n).take_while(within_risk).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_are_the_textbook_critical_values_of_u() {
        let at_5_percent = [(3, 3), (4, 4), (5, 5), (8, 12), (10, 10), (20, 20), (0, 9)];
        assert_eq!(
            at_5_percent.map(|(m, n)| trimmed(m, n, 0.05)),
            [None, Some(0), Some(2), Some(22), Some(23), Some(127), None]
        );
        assert_eq!(trimmed(10, 10, 0.01), Some(16));
        assert_eq!([0.05, 0.05 / 3.0].map(launches_needed), [4, 5]);
    }

    #[test]
    fn the_interval_holds_the_true_ratio_as_often_as_it_says() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut launches =
            |count, time: f64| Vec::from_iter((0..count).map(|_| time / random.f64().powf(0.1)));
        let misses = |_: &u32| {
            let interval = ratio_interval(&launches(9, 1.2), &launches(7, 1.0), 0.05).unwrap();
            !(interval.low..=interval.high).contains(&1.2)
        };
        assert!((40..=110).contains(&(0..2000).filter(misses).count()));
        assert!(ratio_interval(&launches(500, 1.2), &launches(500, 1.0), 0.05).unwrap().low > 1.0);
    }
}
