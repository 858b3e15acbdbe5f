//! The time of a whole exchange, from what its messages cost one by one.

use paired_stats::median;
use profile_format::calibration::{MessageCosts, Route};
use profile_format::plan::PlannedHalo;

use super::curve::Curve;
use crate::model::{MeasuredSize, Nodes};

/// One backend's costs on the routes that were measured.
pub(super) struct Network {
    within_node: Option<RouteCosts>,
    between_nodes: Option<RouteCosts>,
    shared_link: Option<RouteCosts>,
}

struct RouteCosts {
    by_size: Curve,
    /// The part of a message's time that a rank pays once, however many messages it has.
    latency_s: f64,
    pairs_per_link: f64,
}

/// The time of the busiest rank or link.
#[derive(Clone, Copy, Default)]
pub(super) struct ExchangeTime {
    /// If every message could arrive whenever its receiver has time for it.
    pub(super) shortest_s: f64,
    /// If all send one message after another in the order of their peers, as our backends post
    /// them. Low ranks then get theirs all at once, while high ones wait with idle links.
    pub(super) in_order_s: f64,
}

/// The messages of a rank, or of a node's link.
#[derive(Clone, Default)]
struct Port {
    latency_s: f64,
    sending_s: f64,
    /// When each begins to arrive if they are sent in order, and how long it takes.
    arrivals_s: Vec<(f32, f32)>,
}

impl RouteCosts {
    fn of(sizes: &[&MeasuredSize], backend: &str, route: Route) -> Option<Self> {
        let calibrations = sizes.iter().flat_map(|size| &size.calibrations);
        let all = calibrations.flat_map(|calibration| &calibration.messages);
        let mut all = Vec::from_iter(all.filter(|it| it.backend == backend && it.route == route));
        // The fullest link shows best what a link can carry.
        let pairs_per_link = all.iter().map(|costs| costs.pairs_per_link).max()?;
        all.retain(|costs| costs.pairs_per_link == pairs_per_link);
        let curves = all.iter().filter_map(|costs| Curve::through(costs.by_size.iter().copied()));
        let by_size = Curve::median(&Vec::from_iter(curves))?;
        let shared = median(all.iter().copied().filter_map(latency_share)).unwrap_or(0.0);
        let latency_s = shared * by_size.at(0.0);
        Some(Self { by_size, latency_s, pairs_per_link: pairs_per_link.max(1).into() })
    }

    fn message_s(&self, bytes: u64) -> f64 {
        (self.by_size.at(bytes as f64) - self.latency_s).max(0.0)
    }
}

/// The share of the smallest message's time that a further one does not cost again.
fn latency_share(costs: &MessageCosts) -> Option<f64> {
    let (&(_, one_s), (neighbours, all_s)) = (costs.by_size.first()?, costs.by_neighbours?);
    let further_s = (all_s - one_s) / (f64::from(neighbours) - 1.0);
    Some(1.0 - further_s / one_s).filter(|share| share.is_finite()).map(|it| it.clamp(0.0, 1.0))
}

impl Network {
    pub(super) fn of(sizes: &[&MeasuredSize], backend: &str) -> Self {
        let [within_node, between_nodes, shared_link] =
            [Route::WithinNode, Route::BetweenNodes, Route::SharedLink]
                .map(|route| RouteCosts::of(sizes, backend, route));
        Self { within_node, between_nodes, shared_link }
    }

    /// The error is a route that the halo needs, and that was not measured.
    pub(super) fn exchange(
        &self,
        halo: &PlannedHalo,
        nodes: &Nodes,
    ) -> Result<ExchangeTime, Route> {
        let mut ranks = vec![Port::default(); nodes.0.len()];
        let mut links = vec![Port::default(); nodes.count() as usize];
        for (from, to, bytes) in halo.messages() {
            let ends = [from, to].map(|rank| rank as usize);
            let ends_nodes = ends.map(|rank| nodes.0[rank] as usize);
            if ends_nodes[0] == ends_nodes[1] {
                let route = self.within_node.as_ref().ok_or(Route::WithinNode)?;
                occupy(&mut ranks, ends, route.latency_s, route.message_s(bytes));
                continue;
            }
            let route = self.between_nodes.as_ref().ok_or(Route::BetweenNodes)?;
            occupy(&mut ranks, ends, route.latency_s, route.message_s(bytes));
            // Until it has been seen to carry more, a link carries what one pair gets from it.
            let link = self.shared_link.as_ref().unwrap_or(route);
            let share_s = (link.by_size.at(bytes as f64) - route.latency_s).max(0.0);
            occupy(&mut links, ends_nodes, route.latency_s, share_s / link.pairs_per_link);
        }
        let longer = |a: ExchangeTime, b: ExchangeTime| ExchangeTime {
            shortest_s: a.shortest_s.max(b.shortest_s),
            in_order_s: a.in_order_s.max(b.in_order_s),
        };
        Ok(ranks.into_iter().chain(links).map(Port::time).fold(ExchangeTime::default(), longer))
    }
}

fn occupy(ports: &mut [Port], [from, to]: [usize; 2], latency_s: f64, message_s: f64) {
    let start_s = ports[from].sending_s;
    ports[to].arrivals_s.push((start_s as f32, message_s as f32));
    ports[from].sending_s += message_s;
    for end in [from, to] {
        ports[end].latency_s = ports[end].latency_s.max(latency_s);
    }
}

impl Port {
    fn time(mut self) -> ExchangeTime {
        self.arrivals_s.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut receiving_s, mut end_s) = (0.0, 0.0);
        for (start_s, message_s) in self.arrivals_s {
            receiving_s += f64::from(message_s);
            end_s = f64::from(start_s).max(end_s) + f64::from(message_s);
        }
        ExchangeTime {
            shortest_s: self.latency_s + self.sending_s.max(receiving_s),
            in_order_s: self.latency_s + self.sending_s.max(end_s),
        }
    }
}
