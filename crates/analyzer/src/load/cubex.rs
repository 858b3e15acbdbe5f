//! The `.cubex` container: a tar of `anchor.xml` and, for each metric, an index and its data.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;

use anyhow::{Context, bail, ensure};
use flate2::read::GzDecoder;

use super::anchor::{self, Anchor, Metric, Node};
use super::cubex_rows::{self, MAX_INFLATED_BYTES};

const TAR_BLOCK: usize = 512;

pub(super) struct Archive<'a> {
    pub(super) anchor: Anchor,
    members: HashMap<String, &'a [u8]>,
}

/// One metric's value for each call node and location.
pub(super) struct Values<'a> {
    pub(super) inclusive: bool,
    /// For each call node, eight bytes a location; nothing where all are zero.
    rows: Vec<Cow<'a, [u8]>>,
    big_endian: bool,
    floating: bool,
}

impl<'a> Archive<'a> {
    pub(super) fn open(file: &'a [u8]) -> anyhow::Result<Self> {
        let members = members(file)?;
        let mut xml = *members.get("anchor.xml").context("it is cut off, or has no anchor.xml")?;
        let mut inflated = Vec::new();
        if xml.starts_with(&[0x1f, 0x8b]) {
            GzDecoder::new(xml).take(MAX_INFLATED_BYTES as u64 + 1).read_to_end(&mut inflated)?;
            cubex_rows::check_inflated_size(inflated.len()).context("anchor.xml cannot be read")?;
            xml = &inflated;
        }
        let anchor =
            anchor::parse(&String::from_utf8_lossy(xml)).context("anchor.xml is damaged")?;
        Ok(Self { anchor, members })
    }

    pub(super) fn values(&self, name: &str) -> anyhow::Result<Values<'a>> {
        let metric = self.anchor.metrics.iter().find(|metric| metric.name == name);
        let metric = metric.with_context(|| format!("it has no metric `{name}`"))?;
        self.decode(metric).with_context(|| format!("the metric `{name}` cannot be read"))
    }

    fn decode(&self, metric: &Metric) -> anyhow::Result<Values<'a>> {
        let floating = match metric.data_type.as_str() {
            "DOUBLE" | "FLOAT" => true,
            "UINT64" | "INT64" | "INTEGER" => false,
            other => bail!("its type is {other}"),
        };
        let member = |extension| self.members.get(&format!("{}.{extension}", metric.id)).copied();
        let (index, data) = member("index").zip(member("data")).context("it has no data")?;
        let walk = walk(&self.anchor.nodes, metric.inclusive);
        let (big_endian, places) = read_index(index, walk.len()).context("its index is damaged")?;
        let row_bytes = 8 * self.anchor.locations.len();
        ensure!(row_bytes > 0, "the file has no threads");
        ensure!(places.len() <= walk.len(), "its index has more rows than there are call nodes");
        let stored = cubex_rows::read(data, places.len(), row_bytes, big_endian)?;
        let mut rows = vec![Cow::default(); walk.len()];
        for (place, row) in places.into_iter().zip(stored) {
            rows[*walk.get(place).context("its index names no call node")?] = row;
        }
        Ok(Values { inclusive: metric.inclusive, rows, big_endian, floating })
    }
}

impl Values<'_> {
    pub(super) fn at(&self, node: usize, location: u32) -> f64 {
        let Some(&bytes) = self.rows[node].as_chunks().0.get(location as usize) else { return 0.0 };
        let bits =
            if self.big_endian { u64::from_be_bytes(bytes) } else { u64::from_le_bytes(bytes) };
        let value = if self.floating { f64::from_bits(bits) } else { bits as f64 };
        if value.is_finite() { value } else { 0.0 }
    }
}

/// The tar's members by name. `tar::Archive` would refuse the wrong checksums of CubeW 4.8.
fn members(mut file: &[u8]) -> anyhow::Result<HashMap<String, &[u8]>> {
    let mut members = HashMap::new();
    while let Some((header, rest)) =
        file.split_at_checked(TAR_BLOCK).filter(|(header, _)| header[0] != 0)
    {
        let header = tar::Header::from_byte_slice(header);
        let size =
            header.entry_size().ok().context("it is not a tar archive, as a CUBE 4 file is")?
                as usize;
        let name =
            String::from_utf8_lossy(&header.path_bytes()).trim_start_matches("./").to_owned();
        members.insert(name, rest.get(..size).context("the file is cut off")?);
        file = rest.get(size.next_multiple_of(TAR_BLOCK)..).unwrap_or_default();
    }
    Ok(members)
}

/// Whether the metric is big-endian, and the place in the walk of each row of its data.
fn read_index(index: &[u8], nodes: usize) -> Option<(bool, Vec<usize>)> {
    const DENSE: u8 = 0;
    let (mark, rest) = index.strip_prefix(b"CUBEX.INDEX")?.split_first_chunk()?;
    let ([_, _, kind], rest) = rest.split_first_chunk()?;
    let big_endian = u32::from_be_bytes(*mark) == 1;
    if *kind == DENSE {
        return Some((big_endian, (0..nodes).collect()));
    }
    let decode = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    let (count, places) = rest.as_chunks().0.split_first()?;
    let places = places.get(..decode(*count) as usize)?;
    Some((big_endian, places.iter().map(|&place| decode(place) as usize).collect()))
}

/// The call nodes in the order that a metric's rows count them: pre-order if it is exclusive;
/// else each root, then a node's children together, then each child's subtree.
fn walk(nodes: &[Node], inclusive: bool) -> Vec<usize> {
    if !inclusive {
        return (0..nodes.len()).collect();
    }
    let mut children = vec![Vec::new(); nodes.len()];
    for (place, node) in nodes.iter().enumerate() {
        if let Some(parent) = node.parent {
            children[parent].push(place);
        }
    }
    let mut order = Vec::with_capacity(nodes.len());
    for (place, node) in nodes.iter().enumerate() {
        order.extend(node.parent.is_none().then_some(place));
        order.extend(&children[place]);
    }
    order
}
