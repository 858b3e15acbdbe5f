//! A configuration as each kind of user pastes it.

use std::process::Command;

use spmv_core::{Backend, GpuOptions, Staging};

use crate::batch::{DeviceFormat, Variant};
use crate::{shell, study};

#[derive(serde::Serialize)]
pub(super) struct Paste {
    /// For a shell.
    pub(super) command: String,
    /// The study's flags alone.
    flags: Vec<String>,
    /// The lines of a program that uses `spmv-core`.
    pub(super) rust: Vec<String>,
    /// For the C API.
    pub(super) options: String,
    /// What a PETSc program's command line gets.
    pub(super) petsc: String,
}

impl Paste {
    /// `study` has the settings that were not searched.
    pub(super) fn of(
        command: &Command,
        variant: &Variant,
        backend: Backend,
        study: &study::Args,
    ) -> Self {
        let (halo, threads) = (&study.halo, variant.threads.unwrap_or(1));
        let partition = variant.partition.unwrap_or_default();
        let mut rust =
            vec![format!("let matrix = Matrix::read(&world, path, Partition::{partition:?})?;")];
        if study.matrix.partition_file.is_some() {
            rust.push("let matrix = matrix.with_partition_file(partition_path)?;".to_owned());
        }
        let mut options = Vec::new();
        match variant.format.expect("a search sets the format") {
            DeviceFormat::Cpu(format) => {
                let cpu = format!("&Cpu::new({threads})?");
                rust.push(format!(
                    "let mut a = Operator::on_cpu(&matrix, {cpu}, CpuFormat::{format:?})?;"
                ));
                options.push(format!("format={format},threads={threads}"));
            }
            DeviceFormat::Gpu(format) => {
                let staging = variant.staging.unwrap_or_default();
                rust.push("let mut options = GpuOptions::default();".to_owned());
                rust.push(format!("options.format = GpuFormat::{format:?};"));
                rust.push(format!("options.staging = Staging::{staging:?};"));
                options.push(format!("device=cuda,format={format},staging={staging}"));
                if halo.chunk_bytes != GpuOptions::default().chunk_bytes {
                    rust.push(format!("options.chunk_bytes = {};", halo.chunk_bytes));
                    options.push(format!("chunk_bytes={}", halo.chunk_bytes));
                }
                if halo.force_direct && staging == Staging::Direct {
                    rust.push("options.force_direct = true;".to_owned());
                    options.push("force_direct=true".to_owned());
                }
                let gpu = "&Gpu::for_rank(&world)?";
                rust.push(format!("let mut a = Operator::on_gpu(&matrix, {gpu}, options)?;"));
            }
        }
        if halo.no_overlap {
            rust.push("a.set_overlap(false);".to_owned());
            options.push("overlap=false".to_owned());
        }
        if let Some(window) = halo.window {
            rust.push(format!("a.set_window(Window::{window:?});"));
            options.push(format!("window={window}"));
        }
        rust.push(format!("a.open(Backend::{backend:?})?;"));
        options.push(format!("backend={backend}"));
        let flags = variant.flags().into_iter().chain([format!("--backends={backend}")]).collect();
        let options = options.join(",");
        let petsc = petsc_options(&options);
        Self { command: shell::command_line(command), flags, rust, options, petsc }
    }
}

/// `tune` timed a converted matrix, so the plug-in is told to convert at once.
fn petsc_options(options: &str) -> String {
    // `scripts/install` puts this program in PREFIX/bin, and the plug-in in PREFIX/lib.
    let program = std::env::current_exe().unwrap_or_default();
    let prefix = program.ancestors().nth(2).unwrap_or(&program);
    let mut plug_in = prefix.join("lib/libhaloscope_petsc.so");
    if !plug_in.exists() {
        plug_in = "PREFIX/lib/libhaloscope_petsc.so".into();
    }
    let mut words = Command::new("-dll_append");
    words.arg(plug_in).args(["-mat_haloscope_eager", "-mat_haloscope_options", options]);
    shell::command_line(&words)
}
