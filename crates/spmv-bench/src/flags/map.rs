//! `--cpu-map` and `--gpu-map`: tables with an entry for each rank of a node.

use std::str::FromStr;

use anyhow::Result;

use super::values::usage;
use crate::ranges;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Map(Vec<Vec<usize>>);

impl FromStr for Map {
    type Err = String;

    /// Colons or blanks part the ranks, as in PALS and in shell arrays; else commas, as in Slurm.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.replace(", ", ",").replace(['\'', '"', '(', ')'], "");
        let is_break = |c: char| c == ':' || c == ';' || c.is_whitespace();
        let entries: Vec<_> = match text.trim() {
            text if text.contains(is_break) => text.split(is_break).collect(),
            text => text.split(',').collect(),
        };
        let mut entries = entries.into_iter().map(ranges::parse).collect::<Result<Vec<_>, _>>()?;
        entries.retain(|entry| !entry.is_empty());
        if entries.is_empty() {
            return Err("the table is empty".to_owned());
        }
        for entry in &mut entries {
            entry.sort_unstable();
            entry.dedup();
        }
        Ok(Self(entries))
    }
}

impl Map {
    /// Parses a table of single numbers.
    pub(super) fn of_gpus(text: &str) -> Result<Self, String> {
        let map: Self = text.parse()?;
        match map.0.iter().find(|entry| entry.len() > 1) {
            Some(entry) => Err(format!("a rank uses one GPU, not {}", ranges::format(entry))),
            None => Ok(map),
        }
    }

    /// The entry for a rank's place on its node. `flag` names the table.
    pub(crate) fn entry(&self, flag: &str, place: usize) -> Result<&[usize]> {
        let entries = self.0.len();
        let too_short =
            || usage(format!("{flag} needs an entry for each rank of a node, and has {entries}"));
        self.0.get(place).map(Vec::as_slice).ok_or_else(too_short)
    }
}

#[cfg(test)]
mod tests {
    use super::Map;

    #[test]
    fn tables_are_read_as_people_type_them() {
        for text in ["2-3:0-1", "2,3:0,1", "2-3,0-1", "2-3, 0-1", " 2-3 0-1\n", "('2-3' '0-1')"] {
            assert_eq!(text.parse(), Ok(Map(vec![vec![2, 3], vec![0, 1]])), "{text}");
        }
        assert_eq!("0,2:".parse(), Ok(Map(vec![vec![0, 2]])));
        assert_eq!(Map::of_gpus("1,0"), Ok(Map(vec![vec![1], vec![0]])));
        assert!(Map::of_gpus("0-1:2").is_err() && ":".parse::<Map>().is_err());
    }
}
