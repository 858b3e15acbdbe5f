//! Reads the files of earlier versions into today's types.

use serde::Deserialize;
use serde::de::Error;
use serde_json::Value;

use crate::conditions::CpuWait;
use crate::ending::Ending;
use crate::mpi_calls::MpiCalls;
use crate::profile::{Lifetime, Profile, RegionKind};
use crate::warning::Warning;

/// The key `details`, which the second release put beside the `data` of a profile.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    ending: Ending,
    began_ns: u64,
    startup_s: f64,
    shutdown_s: f64,
    paused_s: f64,
    save_period_s: f64,
    communication_chain_s: f64,
    cpu_wait: Option<CpuWait>,
    emulated: bool,
    lifetimes: Vec<Lifetime>,
    region_kinds: Vec<Option<RegionKind>>,
    warnings: Vec<Warning>,
    mpi: Option<MpiCalls>,
}

/// From version 1.
pub(crate) fn profile(mut file: Value) -> serde_json::Result<Profile> {
    let (Value::Object(data), Value::Object(mut fields)) =
        (file["data"].take(), serde_json::to_value(Profile::default())?)
    else {
        return Err(Error::missing_field("data"));
    };
    for required in ["origin", "regions", "locations"] {
        fields.remove(required);
    }
    fields.extend(data);
    let mut profile: Profile = serde_json::from_value(Value::Object(fields))?;
    match serde_json::from_value(file["details"].take())? {
        Some(details) => add_details(&mut profile, details),
        None => infer_details(&mut profile),
    }
    Ok(profile)
}

fn add_details(profile: &mut Profile, details: Details) {
    profile.ending = details.ending;
    profile.began_ns = details.began_ns;
    profile.startup_s = details.startup_s;
    profile.shutdown_s = details.shutdown_s;
    profile.paused_s = details.paused_s;
    profile.save_period_s = details.save_period_s;
    profile.communication_chain_s = Some(details.communication_chain_s);
    profile.cpu_wait = details.cpu_wait;
    profile.emulated = details.emulated;
    profile.warnings = details.warnings;
    profile.mpi = details.mpi;
    for (location, lifetime) in profile.locations.iter_mut().zip(details.lifetimes) {
        location.lifetime = Some(lifetime);
    }
    for (region, kind) in profile.regions.iter_mut().zip(details.region_kinds) {
        region.kind = kind;
    }
}

/// The first release stored no details.
fn infer_details(profile: &mut Profile) {
    profile.set_startup_apart();
    let is_empty = profile.locations.iter().all(|location| location.paths.is_empty());
    profile.ending = match profile.stopped.clone() {
        _ if profile.complete => Ending::Finished,
        None if is_empty => Ending::Started,
        None => Ending::Running,
        Some(name) if name.starts_with("SIG") => Ending::Signal { name },
        Some(cause) if cause == "panic" => Ending::Panic,
        Some(cause) if cause == "the program called exit" => Ending::Exit { status: None },
        Some(reason) => Ending::Abandoned { reason },
    };
}
