//! `anchor.xml`: the metrics, the call tree and the system tree.

use std::borrow::Cow;
use std::fmt::{self, Write};

use profile_format::profile::Region;

use super::metrics::Metric;
use super::tree::{Column, Tree};
use crate::display::printable;
use crate::export::purpose::{Purpose, Purposes};
use crate::export::{CREATOR, location_name};

pub(super) fn text(
    tree: &Tree,
    metrics: &[&Metric],
    purposes: &Purposes,
    program: &str,
) -> Result<String, fmt::Error> {
    let mut xml =
        String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<cube version=\"4.4\">\n");
    writeln!(
        xml,
        r#"<attr key="Creator" value="{CREATOR}"/><attr key="CUBE_CT_AGGR" value="SUM"/>"#
    )?;
    xml += "<doc><mirrors></mirrors></doc>\n<metrics>\n";
    metrics.iter().enumerate().try_for_each(|(id, it)| metric(&mut xml, id, it))?;
    xml += "</metrics>\n<program>\n";
    let root = Cow::Owned(Region { name: program.into(), ..Region::default() });
    for (id, it) in [&root].into_iter().chain(&tree.regions).enumerate() {
        let class = match it {
            Cow::Borrowed(recorded) => paradigm_and_role(purposes.of(recorded)),
            Cow::Owned(_) => ("measurement", "artificial"),
        };
        region(&mut xml, id, it, class)?;
    }
    call_tree(&mut xml, tree)?;
    xml += "</program>\n<system>\n";
    system_tree(&mut xml, &tree.columns)?;
    Ok(xml + "<topologies></topologies>\n</system>\n</cube>\n")
}

fn escaped(text: &str) -> String {
    quick_xml::escape::escape(printable(text)).into_owned()
}

fn metric(
    xml: &mut String,
    id: usize,
    Metric { name, title, unit, values }: &Metric,
) -> fmt::Result {
    let kind = if values.is_inclusive() { "INCLUSIVE" } else { "EXCLUSIVE" };
    let data_type = values.data_type();
    writeln!(
        xml,
        "<metric id=\"{id}\" type=\"{kind}\"><disp_name>{title}</disp_name><uniq_name>{name}</uniq_name>\
         <dtype>{data_type}</dtype><uom>{unit}</uom><url></url><descr>{title}</descr></metric>"
    )
}

fn region(
    xml: &mut String,
    id: usize,
    region: &Region,
    (paradigm, role): (&str, &str),
) -> fmt::Result {
    let (name, file) = (escaped(&region.name), escaped(region.file.as_deref().unwrap_or_default()));
    let mangled = escaped(region.mangled.as_ref().unwrap_or(&region.name));
    let line = region.line.map_or(-1, i64::from);
    writeln!(
        xml,
        "<region id=\"{id}\" mod=\"{file}\" begin=\"{line}\" end=\"-1\"><name>{name}</name>\
         <mangled_name>{mangled}</mangled_name><paradigm>{paradigm}</paradigm><role>{role}</role>\
         <url></url><descr></descr></region>"
    )
}

fn paradigm_and_role(purpose: Option<Purpose>) -> (&'static str, &'static str) {
    let role = purpose.map(|purpose| match purpose {
        Purpose::PointToPoint => "point2point",
        Purpose::Barrier => "barrier",
        Purpose::OneToAll => "one2all",
        Purpose::AllToOne => "all2one",
        Purpose::AllToAll => "all2all",
        Purpose::OtherCollective => "other collective",
        Purpose::OneSided => "rma",
        Purpose::FileIo => "file io",
        Purpose::Other => "function",
    });
    role.map_or(("user", "function"), |role| ("mpi", role))
}

fn call_tree(xml: &mut String, tree: &Tree) -> fmt::Result {
    let mut open = 0;
    for (id, (node, depth)) in tree.pre_order().into_iter().enumerate() {
        let node = &tree.nodes[node];
        *xml += &"</cnode>\n".repeat(open - depth);
        open = depth + 1;
        writeln!(
            xml,
            r#"<cnode id="{id}" calleeId="{}">"#,
            node.region.map_or(0, |region| region + 1)
        )?;
        if let Some(phase) = node.phase.map(escaped) {
            writeln!(xml, r#"<parameter partype="string" parkey="phase" parvalue="{phase}"/>"#)?;
        }
    }
    xml.write_str(&"</cnode>\n".repeat(open))
}

fn system_tree(xml: &mut String, columns: &[Column]) -> fmt::Result {
    *xml += "<systemtreenode Id=\"0\"><name>machine</name><class>machine</class>\n";
    let (mut group_id, mut location_id) = (0, 0);
    let hosts = columns.chunk_by(|a, b| a.profile.origin.host == b.profile.origin.host);
    for (on_host, id) in hosts.zip(1..) {
        let host = escaped(&on_host[0].profile.origin.host);
        writeln!(xml, r#"<systemtreenode Id="{id}"><name>{host}</name><class>node</class>"#)?;
        for on_rank in on_host.chunk_by(|a, b| a.profile.origin.rank == b.profile.origin.rank) {
            let rank = on_rank[0].profile.origin.rank;
            writeln!(
                xml,
                "<locationgroup Id=\"{group_id}\"><name>MPI Rank {rank}</name><rank>{rank}</rank>\
                 <type>process</type>"
            )?;
            for (place, Column { location, .. }) in on_rank.iter().enumerate() {
                let name = escaped(&location_name(&location.name, location.device));
                let kind = if location.device.is_some() { "gpu" } else { "thread" };
                writeln!(
                    xml,
                    "<location Id=\"{location_id}\"><name>{name}</name><rank>{place}</rank>\
                     <type>{kind}</type></location>"
                )?;
                location_id += 1;
            }
            *xml += "</locationgroup>\n";
            group_id += 1;
        }
        *xml += "</systemtreenode>\n";
    }
    xml.write_str("</systemtreenode>\n")
}
