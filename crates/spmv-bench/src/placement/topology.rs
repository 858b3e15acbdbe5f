//! A host's cores, memory domains and GPUs, as `/sys` describes them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::ranges;

/// A physical core.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Core {
    /// Its NUMA node.
    pub(super) domain: usize,
    /// Those of its hardware threads that are of interest.
    pub(super) cpus: Vec<usize>,
}

/// What it does not say is taken as simple: one domain, and one thread a core.
pub(super) struct Topology<'a>(pub(super) &'a Path);

impl Topology<'_> {
    pub(super) fn of_host() -> Self {
        Self(Path::new("/sys"))
    }

    fn numbers(&self, file: String) -> Vec<usize> {
        let text = fs::read_to_string(self.0.join(file)).unwrap_or_default();
        ranges::parse(&text).unwrap_or_default()
    }

    /// The cores that `cpus` lie on, domain by domain.
    pub(super) fn cores(&self, cpus: &[usize]) -> Vec<Core> {
        let mut domains = BTreeMap::new();
        for domain in self.numbers("devices/system/node/online".to_owned()) {
            let members = self.numbers(format!("devices/system/node/node{domain}/cpulist"));
            domains.extend(members.into_iter().map(|cpu| (cpu, domain)));
        }
        let mut cores = BTreeMap::<_, Vec<_>>::new();
        for &cpu in cpus {
            let siblings =
                self.numbers(format!("devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"));
            let core = siblings.first().copied().unwrap_or(cpu);
            cores.entry((domains.get(&cpu).copied().unwrap_or(0), core)).or_default().push(cpu);
        }
        cores.into_iter().map(|((domain, _), cpus)| Core { domain, cpus }).collect()
    }

    /// The domain that a GPU hangs on. CUDA spells the id in capitals, and Linux does not.
    pub(super) fn gpu_domain(&self, pci_bus_id: &str) -> Option<usize> {
        let device = pci_bus_id.to_lowercase();
        self.numbers(format!("bus/pci/devices/{device}/numa_node")).first().copied()
    }
}

/// The order in which threads take the CPUs: one on every core before a second on any.
pub(super) fn spread(cores: &[Core]) -> Vec<usize> {
    let widest = cores.iter().map(|core| core.cpus.len()).max().unwrap_or(0);
    let layer = |place| cores.iter().filter_map(move |core| core.cpus.get(place).copied());
    (0..widest).flat_map(layer).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sockets_that_take_turns_in_numbering_are_told_apart() {
        let root = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, format!("{text}\n")).unwrap();
        };
        write("devices/system/node/online", "0-1");
        write("devices/system/node/node0/cpulist", "0,2,4,6");
        write("devices/system/node/node1/cpulist", "1,3,5,7");
        write("bus/pci/devices/0000:c1:00.0/numa_node", "1");
        write("bus/pci/devices/0000:c2:00.0/numa_node", "-1");
        for cpu in 0..8 {
            let file = format!("devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
            write(&file, &format!("{},{}", cpu % 4, cpu % 4 + 4));
        }

        let topology = Topology(root.path());
        let cores = topology.cores(&[0, 1, 2, 4, 5, 6, 7]);
        assert_eq!(cores.iter().map(|core| core.domain).collect::<Vec<_>>(), [0, 0, 1, 1]);
        assert_eq!(spread(&cores), [0, 2, 1, 7, 4, 6, 5]);
        assert_eq!(topology.gpu_domain("0000:C1:00.0"), Some(1));
        assert_eq!(topology.gpu_domain("0000:C2:00.0"), None);
    }
}
