//! Which ranks exchange with which, to measure each route that a launch has.

use std::collections::HashMap;

use profile_format::calibration::Route;

/// More would only lengthen the probe: the cost of each further one is known by then.
const MOST_NEIGHBOURS: usize = 8;

/// Two ranks that send each other a message.
pub(super) type Pair = [usize; 2];

#[derive(Debug, PartialEq)]
pub(super) struct RouteProbes {
    pub(super) route: Route,
    /// No rank is in two of them.
    pub(super) pairs: Vec<Pair>,
    pub(super) pairs_per_link: usize,
    /// One rank with each of several, or nothing where it has only one to turn to.
    pub(super) star: Vec<Pair>,
}

/// For ranks on these `hosts`.
pub(super) fn of(hosts: &[u64]) -> Vec<RouteProbes> {
    let (mut nodes, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (rank, host) in hosts.iter().enumerate() {
        let place = *places.entry(host).or_insert(nodes.len());
        nodes.resize_with(nodes.len().max(place + 1), Vec::new);
        nodes[place].push(rank);
    }
    let (first, others) = (&nodes[0], &nodes[1..]);
    let within = nodes.iter().flat_map(|node| node.as_chunks().0).copied().collect();
    let between = |each| {
        let pairs =
            nodes.as_chunks().0.iter().flat_map(|[near, far]| near.iter().zip(far).take(each));
        pairs.map(|(&near, &far)| [near, far]).collect()
    };
    let sharing = others.first().map_or(0, |second| second.len().min(first.len()));
    // Every node's first rank comes before any node's second.
    let far = (0..MOST_NEIGHBOURS).flat_map(|at| others.iter().filter_map(move |it| it.get(at)));

    let probes = |route, pairs, pairs_per_link, peers: Vec<&usize>| {
        let star = peers.iter().take(MOST_NEIGHBOURS).filter(|_| peers.len() > 1);
        RouteProbes {
            route,
            pairs,
            pairs_per_link,
            star: star.map(|&&it| [first[0], it]).collect(),
        }
    };
    let mut all = vec![
        probes(Route::WithinNode, within, 0, first[1..].iter().collect()),
        probes(Route::BetweenNodes, between(1), 1, far.collect()),
    ];
    all.extend((sharing > 1).then(|| probes(Route::SharedLink, between(sharing), sharing, vec![])));
    all.retain(|probes| !probes.pairs.is_empty());
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routes_follow_the_hosts_however_ranks_are_dealt() {
        let probes = |route, pairs: &[Pair], pairs_per_link, star: &[Pair]| RouteProbes {
            route,
            pairs: pairs.to_vec(),
            pairs_per_link,
            star: star.to_vec(),
        };
        assert_eq!(of(&[7]), []);
        assert_eq!(of(&[7, 7, 7]), [probes(Route::WithinNode, &[[0, 1]], 0, &[[0, 1], [0, 2]])]);
        assert_eq!(of(&[7, 8]), [probes(Route::BetweenNodes, &[[0, 1]], 1, &[])]);
        let in_turn = [
            probes(Route::WithinNode, &[[0, 3], [1, 4]], 0, &[]),
            probes(Route::BetweenNodes, &[[0, 1]], 1, &[[0, 1], [0, 2], [0, 4]]),
            probes(Route::SharedLink, &[[0, 1], [3, 4]], 2, &[]),
        ];
        assert_eq!(of(&[7, 8, 9, 7, 8]), in_turn);
    }
}
