//! Made-up launches of the benchmark, whose true times are known.

use profile_format::profile::RegionKind;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use profile_format::profile::{CallPath, Location, Profile, Region, Role};
use profile_format::study::*;
use profile_format::{Document, LaunchFolder, Origin};

const WARMUP: u32 = 10;
const BLOCK: u32 = 200;

/// A launch in which the last rank is the slowest, and takes the times given here.
#[derive(Clone)]
pub(crate) struct Plan {
    pub(crate) launch: String,
    pub(crate) ranks: u32,
    pub(crate) rounds: u32,
    pub(crate) compute_s: f64,
    /// Each backend's name, set-up and exposed communication. Its exchange takes twice the last.
    pub(crate) backends: Vec<(&'static str, f64, f64)>,
    /// Call paths are added to each profile until it has this many.
    pub(crate) call_paths: usize,
}

impl Default for Plan {
    /// MPI_PUT pays off after 40 products, PNEIGHBOR always, MPI_GET never; NEIGHBOR is as P2P.
    fn default() -> Self {
        let backends = vec![
            ("P2P", 100e-6, 20e-6),
            ("NEIGHBOR", 100e-6, 20e-6),
            ("PNEIGHBOR", 50e-6, 16e-6),
            ("MPI_GET", 600e-6, 25e-6),
            ("MPI_PUT", 500e-6, 10e-6),
        ];
        Self {
            launch: "first".into(),
            ranks: 2,
            rounds: 20,
            compute_s: 80e-6,
            backends,
            call_paths: 0,
        }
    }
}

impl Plan {
    /// Writes the launch under `results`, and returns its folder.
    pub(crate) fn save(&self, results: &Path) -> PathBuf {
        self.save_with(results, |_, _| {})
    }

    pub(crate) fn save_with(
        &self,
        results: &Path,
        edit: impl Fn(&mut Study, &mut Profile),
    ) -> PathBuf {
        let folder = LaunchFolder::create(results, self.ranks, &self.launch).unwrap();
        for rank in 0..self.ranks {
            let (mut study, mut profile) = (self.study(rank), self.profile(rank));
            edit(&mut study, &mut profile);
            study.save(folder.path()).unwrap();
            profile.save(folder.path()).unwrap();
        }
        folder.path().to_owned()
    }

    pub(crate) fn origin(&self, rank: u32) -> Origin {
        Origin {
            launch: self.launch.clone(),
            rank,
            ranks: self.ranks,
            host: format!("node{:03}", rank / 64),
        }
    }

    /// How long `rank` takes, against the last rank.
    fn pace(&self, rank: u32) -> f64 {
        if rank + 1 == self.ranks { 1.0 } else { 0.75 }
    }

    fn study(&self, rank: u32) -> Study {
        let seed = self
            .launch
            .bytes()
            .fold(u64::from(rank), |seed, byte| seed.wrapping_mul(31) ^ u64::from(byte));
        let rng = &mut Rng::with_seed(seed);
        let matrix = MatrixSummary {
            name: "stencil7:64".into(),
            rows: 262_144,
            cols: 262_144,
            entries: 1_000_000,
            checksum: "c0ffee".into(),
        };
        let configuration = Configuration {
            matrix,
            partition: "block".into(),
            device: "cpu".into(),
            format: "HLL".into(),
            overlap: true,
            staging: None,
            window: "allocate".into(),
            threads: 1,
        };
        let outcome = |&(name, ..): &(&str, f64, f64)| BackendOutcome {
            name: name.into(),
            verified: true,
            ..Default::default()
        };
        let peers = [1, 16, 384]
            .into_iter()
            .flat_map(|step| [(rank.checked_sub(step), step), (Some(rank + step), step)]);
        let sends = peers.filter_map(|(peer, step)| {
            Some(Message {
                peer: peer.filter(|&peer| peer < self.ranks)?,
                bytes: 32_768 / u64::from(step),
            })
        });
        let mut cold = self.round(rank, rng).trials;
        cold.retain(|trial| !trial.control);
        cold.iter_mut().for_each(|trial| trial.open_s *= 2.0);
        Study {
            conditions: Default::default(),
            origin: self.origin(rank),
            complete: true,
            configuration,
            schedule: Schedule {
                rounds: self.rounds,
                warmup_products: WARMUP,
                block_products: BLOCK,
                block_exchanges: 2 * BLOCK,
                seed: 1,
            },
            environment: Environment {
                build_profile: "release".into(),
                version: "0.1.0".into(),
                ..Default::default()
            },
            placement: Placement {
                cpus: vec![rank % 64],
                bound_by: "launcher".into(),
                host_cpus: 64,
                threads: 1,
                cache_bytes: Some(100_000),
                memory_bandwidth: Some(10e9),
                gpu: None,
            },
            share: Share { product_bytes: 400_000, sends: sends.collect(), ..Default::default() },
            backends: self.backends.iter().map(outcome).collect(),
            cold,
            rounds: (0..self.rounds).map(|_| self.round(rank, rng)).collect(),
            stopped: None,
        }
    }

    fn round(&self, rank: u32, rng: &mut Rng) -> Round {
        let mut noisy = |time: f64| time * self.pace(rank) * (0.995 + 0.01 * rng.f64());
        let entrants =
            self.backends.iter().map(|backend| (backend, false)).chain([(&self.backends[0], true)]);
        let trial = |(&(name, setup_s, exposed_s), control): (&(&str, f64, f64), bool)| {
            let (product_s, setup_s) = (noisy(self.compute_s + exposed_s), noisy(setup_s));
            Trial {
                backend: name.into(),
                control,
                open_s: 0.5 * setup_s,
                warmup_s: 0.25 * setup_s + f64::from(WARMUP) * product_s,
                products_s: f64::from(BLOCK) * product_s,
                exchanges_s: f64::from(2 * BLOCK) * noisy(2.0 * exposed_s),
                recorded_s: Some(f64::from(BLOCK) * product_s * 1.02),
                close_s: 0.25 * setup_s,
            }
        };
        let trials = entrants.map(trial).collect();
        Round { compute_s: f64::from(BLOCK) * noisy(self.compute_s), trials }
    }

    /// Each backend has 1,000 recorded products, in which faster ranks wait for the last.
    fn profile(&self, rank: u32) -> Profile {
        let mut tree = Tree::new(self.origin(rank), "spmv-bench");
        for &(name, setup_s, exposed_s) in &self.backends {
            tree.profile.phases.push(name.into());
            let setup = tree.add(None, "study::setup", None, 5, 0.0);
            tree.add(setup, "halo::setup", Some(Role::Communication), 5, 5.0 * setup_s);
            let block = tree.add(None, "study::block", None, 5, 0.0);
            let product = tree.add(block, "spmv::product", None, 1000, 0.0);
            let compute_s = self.compute_s * self.pace(rank);
            for (name, role, time) in [
                ("halo::pack", Role::Pack, 0.1 * exposed_s),
                ("halo::start", Role::Start, 0.2 * exposed_s),
                ("kernel::owned", Role::Compute, compute_s),
                ("halo::wait", Role::Wait, 0.7 * exposed_s + 0.9 * (self.compute_s - compute_s)),
            ] {
                tree.add(product, name, Some(role), 1000, 1000.0 * time);
            }
        }
        tree.profile.phases.push("solver".into());
        let mut parent = None;
        for path in tree.profile.locations[0].paths.len()..self.call_paths {
            let place =
                tree.add(parent, &format!("solver::step_{path}"), None, 10, 1e-3 * self.pace(rank));
            parent = place.filter(|_| path % 8 != 0);
        }
        tree.profile
    }
}

/// Builds a profile path by path, each in the latest phase and on the latest location.
pub(crate) struct Tree {
    pub(crate) profile: Profile,
}

impl Tree {
    pub(crate) fn set_kind(&mut self, name: &str, kind: RegionKind) {
        self.profile
            .regions
            .iter_mut()
            .filter(|region| region.name == name)
            .for_each(|region| region.kind = Some(kind));
    }

    pub(crate) fn new(origin: Origin, program: &str) -> Self {
        let locations = vec![Location { name: "main".into(), ..Location::default() }];
        Self {
            profile: Profile {
                origin,
                program: program.into(),
                complete: true,
                locations,
                ..Profile::default()
            },
        }
    }

    pub(crate) fn add(
        &mut self,
        parent: Option<u32>,
        name: &str,
        role: Option<Role>,
        visits: u64,
        exclusive_s: f64,
    ) -> Option<u32> {
        let Profile { regions, phases, locations, .. } = &mut self.profile;
        let region = regions.iter().position(|region| region.name == name).unwrap_or_else(|| {
            regions.push(Region { name: name.into(), role, ..Region::default() });
            regions.len() - 1
        });
        let paths = &mut locations.last_mut()?.paths;
        let phase = (phases.len() as u32).checked_sub(1);
        paths.push(CallPath {
            parent,
            region: region as u32,
            phase,
            visits,
            ..CallPath::default()
        });
        let own = Some(paths.len() as u32 - 1);
        self.spend(own, exclusive_s);
        own
    }

    /// Adds time of its own to a path, if there is one.
    pub(crate) fn spend(&mut self, path: Option<u32>, exclusive_s: f64) {
        let paths = &mut self.profile.locations.last_mut().unwrap().paths;
        path.into_iter().for_each(|place| paths[place as usize].exclusive_s += exclusive_s);
        let mut next = path;
        while let Some(place) = next {
            paths[place as usize].inclusive_s += exclusive_s;
            next = paths[place as usize].parent;
        }
    }
}
