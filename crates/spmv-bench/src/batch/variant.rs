//! The settings that `sweep` and `tune` vary from launch to launch.

use std::fmt;

use clap::value_parser;
use spmv_core::{CpuFormat, GpuFormat, Partition, Staging};

use crate::flags::{Format, Named, one_of, without_repeats};
use crate::launcher::RankLayout;
use crate::terminal::counted;

/// The study's flags of the same names, each with a list of values.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Values to try")]
pub(crate) struct ListFlags {
    /// Threads a rank, each on a core of its own
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = value_parser!(u32).range(1..))]
    pub(crate) threads: Vec<u32>,
    /// Partitions
    #[arg(long, value_name = "A,B", value_delimiter = ',', ignore_case = true,
          value_parser = one_of(Partition::ALL, Partition::name))]
    pub(crate) partition: Vec<Partition>,
    /// Formats on a CPU
    #[arg(long = "cpu_fmt", aliases = ["cpu-fmt", "cpu_format"], value_name = "A,B",
          value_delimiter = ',', ignore_case = true, value_parser = Named::<CpuFormat>::parser())]
    cpu: Vec<Named<CpuFormat>>,
    /// Formats on a GPU
    #[arg(long = "gpu_fmt", aliases = ["gpu-fmt", "gpu_format"], value_name = "A,B",
          value_delimiter = ',', ignore_case = true, value_parser = Named::<GpuFormat>::parser())]
    pub(crate) gpu_fmt: Vec<Named<GpuFormat>>,
    /// Ways for a halo to get from the GPU to MPI
    #[arg(long, value_name = "A,B", value_delimiter = ',', ignore_case = true,
          value_parser = one_of(Staging::ALL, Staging::name))]
    pub(crate) staging: Vec<Staging>,
}

impl ListFlags {
    /// The listed formats of the device that `--gpu` asks for, or of both.
    pub(crate) fn formats(&self, gpu: Option<bool>) -> Vec<DeviceFormat> {
        fn ours<F: Format>(named: &Named<F>) -> F {
            named.warning().inspect(|warning| eprintln!("warning: {warning}"));
            named.format
        }
        let on_cpu = self.cpu.iter().filter(|_| gpu != Some(true)).map(ours);
        let on_gpu = self.gpu_fmt.iter().filter(|_| gpu != Some(false)).map(ours);
        without_repeats(on_cpu.map(DeviceFormat::Cpu).chain(on_gpu.map(DeviceFormat::Gpu)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DeviceFormat {
    Cpu(CpuFormat),
    Gpu(GpuFormat),
}

impl DeviceFormat {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Cpu(format) => format.name(),
            Self::Gpu(format) => format.name(),
        }
    }
}

/// One way to launch a study. What is not set is left to the study's other flags.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Variant {
    pub(crate) layout: RankLayout,
    pub(crate) threads: Option<u32>,
    pub(crate) partition: Option<Partition>,
    pub(crate) format: Option<DeviceFormat>,
    pub(crate) staging: Option<Staging>,
}

impl Variant {
    /// Every combination that differs in effect from those before it. An empty list sets nothing.
    pub(crate) fn all(
        layouts: &[(RankLayout, Option<u32>)],
        partitions: &[Partition],
        formats: &[DeviceFormat],
        stagings: &[Staging],
    ) -> Vec<Self> {
        let mut all = Vec::new();
        for format in or_unset(formats) {
            for staging in or_unset(stagings) {
                for &(layout, threads) in layouts {
                    for partition in or_unset(partitions) {
                        // A lone rank has nothing to partition or to stage.
                        let has_halo = layout.ranks > 1;
                        let may_stage = has_halo && !matches!(format, Some(DeviceFormat::Cpu(_)));
                        let partition = partition.filter(|_| has_halo);
                        let staging = staging.filter(|_| may_stage);
                        all.push(Self { layout, threads, partition, format, staging });
                    }
                }
            }
        }
        without_repeats(all)
    }

    /// The study's flags for all but the layout.
    pub(crate) fn flags(&self) -> Vec<String> {
        let format = self.format.map(|format| match format {
            DeviceFormat::Cpu(format) => format!("--cpu_fmt={format}"),
            DeviceFormat::Gpu(format) => format!("--gpu_fmt={format}"),
        });
        let flags = [
            self.threads.map(|threads| format!("--threads={threads}")),
            self.partition.map(|partition| format!("--partition={partition}")),
            format,
            self.staging.map(|staging| format!("--staging={staging}")),
        ];
        flags.into_iter().flatten().collect()
    }
}

/// Each of `values`, or one `None` if there are none.
pub(crate) fn or_unset<T: Copy>(values: &[T]) -> impl Iterator<Item = Option<T>> {
    values.iter().copied().map(Some).chain(values.is_empty().then_some(None))
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = self.threads.map(|threads| format!(" of {}", counted(threads, "thread")));
        let format = self.format.map(|format| match format {
            DeviceFormat::Cpu(format) => format.to_string(),
            DeviceFormat::Gpu(format) => format!("{format} on the GPU"),
        });
        let parts = [
            Some(counted(self.layout.ranks, "rank") + &threads.unwrap_or_default()),
            self.layout.per_node.map(|count| format!("{count} a node")),
            self.partition.map(|partition| format!("{partition} partition")),
            format,
            self.staging.map(|staging| format!("{staging} staging")),
        ];
        f.write_str(&Vec::from_iter(parts.into_iter().flatten()).join(", "))
    }
}
