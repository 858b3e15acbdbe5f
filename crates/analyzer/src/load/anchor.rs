//! A CUBE file's `anchor.xml`: its metrics, regions, call tree and system tree.

use std::collections::HashMap;

use anyhow::{Context, ensure};
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

#[derive(Debug, Default)]
pub(super) struct Anchor {
    /// The program that wrote the file.
    pub(super) creator: String,
    pub(super) metrics: Vec<Metric>,
    pub(super) regions: HashMap<u32, Region>,
    /// The call tree in pre-order.
    pub(super) nodes: Vec<Node>,
    pub(super) groups: Vec<Group>,
    pub(super) locations: Vec<Location>,
}

#[derive(Debug, Default)]
pub(super) struct Metric {
    pub(super) id: u32,
    pub(super) name: String,
    pub(super) inclusive: bool,
    pub(super) data_type: String,
}

#[derive(Debug, Default)]
pub(super) struct Region {
    pub(super) name: String,
    pub(super) paradigm: String,
    pub(super) role: String,
}

#[derive(Debug)]
pub(super) struct Node {
    pub(super) parent: Option<usize>,
    pub(super) region: u32,
}

/// A process, or a GPU context.
#[derive(Debug, Default)]
pub(super) struct Group {
    pub(super) name: String,
    pub(super) host: String,
    pub(super) rank: u32,
    pub(super) kind: String,
    /// The name of the process that made a GPU context.
    pub(super) creator: Option<String>,
}

/// A thread or a stream.
#[derive(Debug, Default)]
pub(super) struct Location {
    /// Its column in the data.
    pub(super) id: u32,
    pub(super) group: usize,
    pub(super) name: String,
    pub(super) kind: String,
}

pub(super) fn parse(xml: &str) -> anyhow::Result<Anchor> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser::default();
    loop {
        match reader.read_event()? {
            Event::Start(tag) if FIELDS.contains(&tag.name().as_ref()) => {
                let raw = reader.read_text(tag.name())?;
                parser.field(tag.name().as_ref(), unescape(raw.trim())?.into_owned())?;
            }
            Event::Start(tag) => parser.open(&tag)?,
            Event::End(_) => drop(parser.open.pop()),
            Event::Eof => break,
            _ => {}
        }
    }
    ensure!(parser.open.is_empty(), "it is cut off");
    Ok(parser.anchor)
}

/// The elements whose text describes the element around them.
const FIELDS: [&[u8]; 7] =
    [b"name", b"uniq_name", b"dtype", b"paradigm", b"role", b"rank", b"type"];

/// An open element, with its place in the anchor's lists.
#[derive(Clone, Copy)]
enum Element {
    Metric(usize),
    Region(u32),
    Node(usize),
    SystemNode,
    Group(usize),
    Location(usize),
    Other,
}

#[derive(Default)]
struct Parser {
    anchor: Anchor,
    open: Vec<Element>,
    /// The name of the latest node of the system tree.
    host: String,
}

impl Parser {
    fn open(&mut self, tag: &BytesStart) -> anyhow::Result<()> {
        let anchor = &mut self.anchor;
        let element = match (tag.name().as_ref(), self.open.last().copied()) {
            (b"metric", _) => {
                let inclusive = attribute(tag, "type").is_ok_and(|kind| kind == "INCLUSIVE");
                let metric = Metric { id: number(tag, "id")?, inclusive, ..Metric::default() };
                Element::Metric(push(&mut anchor.metrics, metric))
            }
            (b"region", _) => Element::Region(number(tag, "id")?),
            (b"cnode", outer) => {
                let parent =
                    if let Some(Element::Node(parent)) = outer { Some(parent) } else { None };
                Element::Node(push(
                    &mut anchor.nodes,
                    Node { parent, region: number(tag, "calleeId")? },
                ))
            }
            // Before CUBE 4.2, each level of the system tree had an element of its own.
            (b"systemtreenode" | b"machine" | b"node", _) => Element::SystemNode,
            (b"locationgroup" | b"process", _) => {
                let (host, kind) = (self.host.clone(), "process".into());
                let group = Group { host, kind, ..Group::default() };
                Element::Group(push(&mut anchor.groups, group))
            }
            (b"location" | b"thread", Some(Element::Group(group))) => {
                let location = Location { id: number(tag, "Id")?, group, ..Location::default() };
                Element::Location(push(&mut anchor.locations, location))
            }
            (b"attr", Some(Element::Group(group)))
                if attribute(tag, "key")? == "Creating location group" =>
            {
                anchor.groups[group].creator = Some(attribute(tag, "value")?);
                Element::Other
            }
            (b"attr", _) if attribute(tag, "key")? == "Creator" => {
                anchor.creator = attribute(tag, "value")?;
                Element::Other
            }
            _ => Element::Other,
        };
        self.open.push(element);
        Ok(())
    }

    fn field(&mut self, name: &[u8], text: String) -> anyhow::Result<()> {
        let anchor = &mut self.anchor;
        match (self.open.last().copied().unwrap_or(Element::Other), name) {
            (Element::Metric(at), b"uniq_name") => anchor.metrics[at].name = text,
            (Element::Metric(at), b"dtype") => anchor.metrics[at].data_type = text,
            (Element::Region(id), b"name") => anchor.regions.entry(id).or_default().name = text,
            (Element::Region(id), b"paradigm") => {
                anchor.regions.entry(id).or_default().paradigm = text
            }
            (Element::Region(id), b"role") => anchor.regions.entry(id).or_default().role = text,
            (Element::SystemNode, b"name") => {
                self.host = text.trim_start_matches("node ").to_owned()
            }
            (Element::Group(at), b"name") => anchor.groups[at].name = text,
            (Element::Group(at), b"rank") => anchor.groups[at].rank = text.parse()?,
            (Element::Group(at), b"type") => anchor.groups[at].kind = text,
            (Element::Location(at), b"name") => anchor.locations[at].name = text,
            (Element::Location(at), b"type") => anchor.locations[at].kind = text,
            _ => {}
        }
        Ok(())
    }
}

fn push<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}

fn attribute(tag: &BytesStart, name: &str) -> anyhow::Result<String> {
    let found =
        tag.try_get_attribute(name)?.with_context(|| format!("an element lacks `{name}`"))?;
    Ok(found.unescape_value()?.into_owned())
}

fn number(tag: &BytesStart, name: &str) -> anyhow::Result<u32> {
    attribute(tag, name)?.parse().with_context(|| format!("`{name}` is not a number"))
}
