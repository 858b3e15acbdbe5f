//! `--bind auto`: shares a node's cores out among its ranks. Every rank works out the same plan.

use super::topology::{Core, spread};

/// The cores of each rank. `cores` come domain by domain, and `gpu_domains` has an entry a rank.
///
/// Ranks get equally many cores, because they get equally much work. Each stays within one domain,
/// its GPU's if it has one, unless that would leave domains idle or `threads` without cores.
pub(super) fn share_out(
    cores: &[Core],
    gpu_domains: &[Option<usize>],
    threads: Option<usize>,
) -> Vec<Vec<Core>> {
    let ranks = gpu_domains.len();
    if ranks > cores.len() {
        return share_out_hardware_threads(cores, gpu_domains);
    }
    let in_domain = |domain| cores.iter().filter(|core| core.domain == domain).count();
    let near_gpu = |rank: usize| gpu_domains[rank].filter(|&domain| in_domain(domain) > 0);
    let homes: Vec<_> = (0..ranks)
        .map(|rank| near_gpu(rank).unwrap_or(cores[rank * cores.len() / ranks].domain))
        .collect();

    let fair = cores.len() / ranks;
    let room = |&home: &usize| in_domain(home) / homes.iter().filter(|&&it| it == home).count();
    let at_home = homes.iter().map(room).min().unwrap_or(0);
    let has_idle_domain = cores.iter().any(|core| !homes.contains(&core.domain));
    let must_roam = has_idle_domain && (0..ranks).all(|rank| near_gpu(rank).is_none());
    let size = if must_roam { fair } else { at_home.max(threads.unwrap_or(1)).min(fair) };

    // First all ranks take from their own domains, and only then from the domains that follow.
    let mut free: Vec<_> = cores.iter().map(Some).collect();
    let mut shares = vec![Vec::new(); ranks];
    for may_roam in [false, true] {
        for (share, &home) in shares.iter_mut().zip(&homes) {
            let start = cores.partition_point(|core| core.domain < home);
            let reach = if may_roam { cores.len() } else { in_domain(home) };
            let places = (start..start + reach).map(|place| place % cores.len());
            let missing = size - share.len();
            share.extend(places.filter_map(|place| free[place].take().cloned()).take(missing));
        }
    }
    // Cut only now, so that ranks with few threads lie apart and have caches to themselves.
    shares.iter_mut().for_each(|share| share.truncate(threads.unwrap_or(size)));
    shares
}

/// With more ranks than cores, each gets one hardware thread, and shares it if it must.
fn share_out_hardware_threads(cores: &[Core], gpu_domains: &[Option<usize>]) -> Vec<Vec<Core>> {
    let cpus = spread(cores);
    let taken: Vec<_> = cpus.iter().cycle().take(gpu_domains.len()).collect();
    let slots = cores.iter().flat_map(|core| {
        let own = taken.iter().filter(|cpu| core.cpus.contains(cpu));
        own.map(|&&cpu| Core { domain: core.domain, cpus: vec![cpu] })
    });
    share_out(&slots.collect::<Vec<_>>(), gpu_domains, None)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::ranges;

    /// Numbered as Linux mostly does: every core's first thread, then every core's second.
    fn host(domains: usize, cores_each: usize, smt: usize) -> Vec<Core> {
        let all = domains * cores_each;
        let cpus = |core| (0..smt).map(|thread| core + thread * all).collect();
        (0..all).map(|core| Core { domain: core / cores_each, cpus: cpus(core) }).collect()
    }

    fn plan(cores: &[Core], gpu_domains: &[Option<usize>], threads: Option<usize>) -> String {
        let shares = share_out(cores, gpu_domains, threads);
        shares.iter().map(|share| ranges::format(&spread(share))).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn two_sockets_with_smt_are_shared_by_whole_cores() {
        let cores = host(2, 8, 2);
        assert_eq!(plan(&cores, &[None], None), "0-31");
        assert_eq!(plan(&cores, &[None; 2], None), "0-7,16-23 8-15,24-31");
        assert_eq!(plan(&cores, &[None; 3], None), "0-3,16-19 4-7,20-23 8-11,24-27");
        assert_eq!(plan(&cores, &[None; 4], Some(1)), "0,16 4,20 8,24 12,28");
    }

    #[test]
    fn eight_gpus_in_shuffled_order_get_the_cores_beside_them() {
        let gpus = [3, 3, 1, 1, 0, 0, 2, 2].map(Some);
        let expected = "48-55 56-63 16-23 24-31 0-7 8-15 32-39 40-47";
        assert_eq!(plan(&host(4, 16, 1), &gpus, None), expected);
        assert_eq!(plan(&host(4, 16, 1), &gpus[..2], None), "48-55 56-63");
    }

    #[test]
    fn ranks_leave_their_domain_only_for_idle_domains_or_for_their_threads() {
        assert_eq!(plan(&host(4, 4, 1), &[None; 2], None), "0-7 8-15");
        assert_eq!(plan(&host(2, 4, 1), &[Some(1); 2], Some(4)), "4-7 0-3");
        assert_eq!(plan(&host(2, 4, 1), &[Some(7); 2], None), "0-3 4-7");
    }

    #[test]
    fn any_counts_give_equal_shares_that_overlap_only_when_cpus_run_out() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..2000 {
            let (domains, smt) = (random.usize(1..5), random.usize(1..3));
            let mut cores = host(domains, random.usize(1..9), smt);
            cores.drain(..random.usize(..cores.len()));
            let (ranks, threads) = (random.usize(1..40), random.bool().then(|| random.usize(1..9)));
            let has_gpus = random.bool();
            let gpus: Vec<_> =
                (0..ranks).map(|_| has_gpus.then(|| random.usize(..domains))).collect();

            let shares = share_out(&cores, &gpus, threads);
            let fewest = threads.unwrap_or(1).min(cores.len() / ranks).max(1);
            assert!(shares.iter().all(|it| it.len() == shares[0].len() && it.len() >= fewest));
            let cpus: Vec<_> = shares.iter().flat_map(|share| spread(share)).collect();
            assert_eq!(BTreeSet::from_iter(&cpus).len(), cpus.len().min(cores.len() * smt));
        }
    }
}
