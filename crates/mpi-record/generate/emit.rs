//! The Rust source of the wrappers.
//!
//! Every parameter of a wrapped function is an integer, a handle or a pointer, so one word stands
//! for each whatever the MPI. An exported name is a few instructions that put the return address
//! and the name's number in floating-point registers, which leaves all of those words in place,
//! and jump to its function's wrapper.

use std::collections::BTreeSet;

use crate::table::{Action, Export, Function, When};

pub(crate) fn source(functions: &[Function], architecture: &str) -> String {
    let (mut rows, mut symbols, mut assembly) = (Vec::new(), Vec::new(), String::new());
    let (mut targets, mut wrappers) = (BTreeSet::new(), Vec::new());
    for (number, function) in functions.iter().enumerate() {
        rows.push(row(number, function));
        let (c, fortran) = (function.name.to_lowercase(), fortran_name(function.fortran_arity()));
        for (target, exports) in [(c, function.c_exports()), (fortran, function.fortran_exports())]
        {
            for export in exports {
                if export.name == format!("MPI_{}", function.name) {
                    wrappers.push(c_wrapper(function, symbols.len()));
                }
                assembly += &stub(architecture, &export.name, symbols.len(), &target);
                symbols.push(symbol(number, &export));
            }
            targets.insert(format!("{target} = sym {target}"));
        }
    }
    let arities = BTreeSet::from_iter(functions.iter().map(Function::fortran_arity));
    [
        format!("static FUNCTIONS: [Function; {}] = [{}];", rows.len(), rows.join(",\n")),
        format!(
            "pub(super) static SYMBOLS: [Symbol; {}] = [{}];",
            symbols.len(),
            symbols.join(",\n")
        ),
        format!("std::arch::global_asm!({assembly:?}, {});", Vec::from_iter(targets).join(", ")),
    ]
    .into_iter()
    .chain(wrappers)
    .chain(arities.into_iter().map(fortran_wrapper))
    .collect::<Vec<_>>()
    .join("\n")
}

fn row(number: usize, function: &Function) -> String {
    let blocks = !function.has("request") && function.name != "Startall";
    let by_blocking = if blocks { "Some(Role::Communication)" } else { "Some(Role::Start)" };
    let (kind, role) = match function.section.as_str() {
        "startup" => ("Startup", "None"),
        "shutdown" | "abort" => ("Shutdown", "None"),
        "point_to_point" => ("PointToPoint", by_blocking),
        "waiting" => ("PointToPoint", "Some(Role::Wait)"),
        "collective" => ("Collective", by_blocking),
        "one_sided" => ("OneSided", "Some(Role::Start)"),
        "one_sided_waiting" => ("OneSided", "Some(Role::Wait)"),
        "management" => ("Management", "Some(Role::Communication)"),
        "control" => ("Management", "None"),
        "file" => ("FileIo", "None"),
        section => panic!("calls.txt has the unknown section [{section}]"),
    };
    let name = format!("MPI_{}", function.name);
    let polls = function.has("flag") && function.section.ends_with("waiting")
        || function.name == "Testsome";
    format!(
        "Function {{ number: {number}, name: {name:?}, kind: RegionKind::{kind}, role: {role}, polls: {polls} }}"
    )
}

fn symbol(function: usize, Export { name, substitute, is_large }: &Export) -> String {
    let substitute = substitute.as_ref().map_or("None".into(), |name| format!("Some(c{name:?})"));
    format!("Symbol::new(&FUNCTIONS[{function}], c{name:?}, {substitute}, {is_large})")
}

fn stub(architecture: &str, name: &str, number: usize, target: &str) -> String {
    let body = match architecture {
        "x86_64" => {
            format!("movq xmm0, [rsp]\nmov r11d, {number}\nmovq xmm1, r11\njmp {{{target}}}")
        }
        _ => format!("fmov d0, x30\nmov x16, {number}\nfmov d1, x16\nb {{{target}}}"),
    };
    let private = format!("private_{name}");
    format!(
        ".p2align 4\n.globl {private}\n.type {private}, %function\n{private}:\n{body}\n\
         .size {private}, . - {private}\n.symver {private}, {name}@HALOSCOPE\n"
    )
}

fn signature(name: &str, parameters: &[String], returns: &str) -> String {
    let declared = String::from_iter(parameters.iter().map(|name| format!(", {name}: Arg")));
    let types = "Arg, ".repeat(parameters.len());
    format!(
        "unsafe extern \"C-unwind\" fn {name}(caller: f64, symbol: f64{declared}) {returns} {{
            type Next = unsafe extern \"C-unwind\" fn({types}) {returns};
            let (caller, symbol) = (caller.to_bits() as usize, &SYMBOLS[symbol.to_bits() as usize]);"
    )
}

/// `ordinary` is the number of its `MPI_` name.
fn c_wrapper(function: &Function, ordinary: usize) -> String {
    let signature = signature(&function.name.to_lowercase(), &function.parameters, "-> c_int");
    let counts = Vec::from_iter(function.counts().cloned()).join(", ");
    let next = format!("next({})", function.parameters.join(", "));
    let begin = match function.section.as_str() {
        "startup" => "lifetime::begin(symbol, caller)",
        _ => "Call::begin(symbol, caller)",
    };
    let status = match function.has("status") {
        true => {
            "let mut spare = Status::default(); let status = call.mpi.status_or(status, &mut spare);"
        }
        false => "",
    };
    let mode = match (function.has("request"), function.has("status")) {
        _ if function.is_persistent() => "Mode::Persistent(request)",
        (true, _) => "Mode::Nonblocking(request)",
        (false, true) => "Mode::Blocking(Some(status))",
        (false, false) => "Mode::Blocking(None)",
    };
    let body = match &function.action {
        None => format!("call.run(|| {next}, |_| ())"),
        Some(Action { when, path, arguments }) => {
            let arguments = arguments.replace("mode", mode);
            let statuses = if function.has("statuses") { "statuses" } else { "" };
            match when {
                When::After => {
                    format!("call.run(|| {next}, |tracker| {path}(tracker, {arguments}))")
                }
                When::Around => format!("{path}(call, {arguments} |{statuses}| {next})"),
                When::Untimed => format!("{path}({arguments}); {next}"),
                When::Before => format!(
                    "call.track(|tracker| {path}(tracker, {arguments})); call.run(|| {next}, |_| ())"
                ),
            }
        }
    };
    let if_missing = match function.has_count_arrays() {
        true => narrowed_call(function, &counts, ordinary),
        false => "symbol.refuse()".to_owned(),
    };
    let is_timed = function.action.as_ref().is_none_or(|action| action.when != When::Untimed);
    let begin = if is_timed {
        format!("let Some(call) = {begin} else {{ return {next} }};")
    } else {
        String::new()
    };
    format!(
        "{signature}
            let Some(real) = symbol.next(caller, [{counts}]) else {{ return {if_missing} }};
            let next = transmute::<NonNull<c_void>, Next>(real.address);
            if real.is_stand_in {{ return {next} }}
            {begin}
            {status}
            {body}
        }}"
    )
}

/// Calls the wrapper again, under its ordinary name.
fn narrowed_call(function: &Function, counts: &str, ordinary: usize) -> String {
    let name = function.name.to_lowercase();
    let entries = match () {
        () if name.contains("neighbor") => "Neighbors",
        () if name.contains("reduce_scatter") => "OwnGroup",
        () if function.has("root") => "AtRoot(root)",
        () => "Partners(sendbuf)",
    };
    // This function's displacements are addresses in both forms.
    let has_int_displs = !name.contains("neighbor_alltoallw");
    let is_array =
        |it: &&String| it.ends_with("counts") || has_int_displs && it.ends_with("displs");
    let arrays = Vec::from_iter(function.parameters.iter().filter(is_array).cloned());
    let sides = String::from_iter(arrays.iter().map(|array| {
        let is_sending = array.starts_with('s') || !function.has("recvcounts");
        format!("narrowing::Array::{}({array}),", if is_sending { "Sending" } else { "Receiving" })
    }));
    let request = if function.has("request") { "Some(request)" } else { "None" };
    format!(
        "symbol.is_large.then(|| narrowing::call(
            &[{counts}], [{sides}], narrowing::Entries::{entries}, comm, {request},
            |[{}]| {name}(f64::from_bits(caller as u64), f64::from_bits({ordinary}), {}),
        )).flatten().unwrap_or_else(|| symbol.refuse())",
        arrays.join(", "),
        function.parameters.join(", ")
    )
}

fn fortran_name(arity: usize) -> String {
    format!("fortran_{arity}")
}

fn fortran_wrapper(arity: usize) -> String {
    let parameters = Vec::from_iter((0..arity).map(|place| format!("word_{place}")));
    format!(
        "{}
            let Some(real) = symbol.next(caller, []) else {{ symbol.refuse(); return }};
            let next = || transmute::<NonNull<c_void>, Next>(real.address)({});
            if real.is_stand_in {{ next() }} else {{ from_fortran(symbol, caller, next) }}
        }}",
        signature(&fortran_name(arity), &parameters, ""),
        parameters.join(", ")
    )
}
