//! The groups of flags that several commands take.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum, value_parser};
use spmv_core::{CpuFormat, Generator, GpuFormat, GpuOptions, Partition, Staging, Window};

use super::format_names::Named;
use super::map::Map;
use super::values::{one_of, seconds, usage};

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Matrix")]
pub(crate) struct MatrixFlags {
    /// Matrix Market, Harwell-Boeing or Rutherford-Boeing (plain, .gz or .tar.gz), converted, or as
    /// PETSc, hypre, SciPy or AMGX save it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dim", "generate"])]
    pub(crate) matrix: Option<PathBuf>,
    /// Accepted for old scripts: the file's content decides
    #[arg(long, alias = "mtx_fmt", ignore_case = true, value_parser = ["MM", "HB"])]
    fmt: Option<String>,
    /// PSBLAS's 7-point Laplacian on an N³ grid [env: IDIM]
    #[arg(long, value_name = "N", value_parser = laplacian, conflicts_with = "generate")]
    pub(crate) dim: Option<Generator>,
    /// stencil7, stencil27, fem3, mesh or mesh3 with N³ nodes, or powerlaw, rmat or rails with N rows
    #[arg(long, value_name = "KIND:N")]
    pub(crate) generate: Option<Generator>,
    /// Consecutive rows balanced by entries, METIS's parts of the graph, or the partition that the
    /// matrix's files keep (hypre's do), and else block
    #[arg(long, value_name = "HOW", default_value_t = Partition::Saved, ignore_case = true,
          value_parser = one_of(Partition::ALL, Partition::name))]
    pub(crate) partition: Partition,
    /// Each row's rank, from 0 and one a line, as METIS writes it. The number of ranks replaces
    /// {ranks} in the name
    #[arg(long, alias = "partition_file", value_name = "FILE", conflicts_with = "partition")]
    pub(crate) partition_file: Option<PathBuf>,
}

impl MatrixFlags {
    /// The partition file for a launch on so many ranks.
    pub(crate) fn partition_file_for(&self, ranks: u32) -> Option<PathBuf> {
        let path = self.partition_file.as_ref()?;
        let filled = path.to_str().map(|name| name.replace("{ranks}", &ranks.to_string()));
        Some(filled.map_or_else(|| path.clone(), PathBuf::from))
    }

    /// The generator that the flags name, or else `IDIM`.
    pub(crate) fn generator(&self) -> anyhow::Result<Generator> {
        match (self.dim.or(self.generate), std::env::var("IDIM")) {
            (Some(generator), _) => Ok(generator),
            (None, Ok(side)) => {
                laplacian(side.trim()).map_err(|why| usage(format!("IDIM={side}: {why}")))
            }
            (None, Err(_)) => Err(usage("name a matrix with --matrix, --dim or --generate")),
        }
    }
}

fn laplacian(side: &str) -> spmv_core::Result<Generator> {
    format!("laplacian:{side}").parse()
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Device")]
pub(crate) struct DeviceFlags {
    /// Whether to run on CUDA, one GPU a rank [default: whether --gpu_fmt is given]
    #[arg(long, value_name = "TRUE|FALSE", num_args = 0..=1, default_missing_value = "TRUE",
          value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub(crate) gpu: Option<bool>,
    /// Threads a rank [default: OMP_NUM_THREADS, else the rank's share of its cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_THREADS))]
    pub(crate) threads: Option<u32>,
    /// Who chooses a rank's cores
    #[arg(long, value_name = "WHO", value_enum, default_value_t, ignore_case = true)]
    pub(crate) bind: Bind,
    /// The CPUs of each rank of a node, such as 48-55:56-63:0-3,8-11
    #[arg(long, alias = "cpu_map", value_name = "TABLE", conflicts_with = "bind")]
    pub(crate) cpu_map: Option<Map>,
    /// The GPU of each rank of a node, such as 2,3,0,1 [default: in turn]
    #[arg(long, alias = "gpu_map", value_name = "TABLE", value_parser = Map::of_gpus)]
    pub(crate) gpu_map: Option<Map>,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub(crate) enum Bind {
    /// Ranks stay where they were put
    #[default]
    #[value(alias = "none")]
    Launcher,
    /// Each rank gets cores of its own, near its GPU and its memory
    Auto,
}

const MOST_THREADS: i64 = 4096;

impl DeviceFlags {
    /// The threads that the flag or `OMP_NUM_THREADS` ask for.
    pub(crate) fn requested_threads(&self) -> anyhow::Result<Option<u32>> {
        let levels = std::env::var("OMP_NUM_THREADS").unwrap_or_default();
        // OpenMP lists one count for each level of nesting.
        let outermost = levels.split(',').next().unwrap_or_default().trim();
        if self.threads.is_some() || outermost.is_empty() {
            return Ok(self.threads);
        }
        match outermost.parse() {
            Ok(threads) if (1..=MOST_THREADS).contains(&i64::from(threads)) => Ok(Some(threads)),
            _ => Err(usage(format!(
                "OMP_NUM_THREADS={levels} is no number from 1 to {MOST_THREADS}"
            ))),
        }
    }
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Format")]
pub(crate) struct FormatFlags {
    /// The format on a CPU [default: AUTO]
    #[arg(long = "cpu_fmt", aliases = ["cpu-fmt", "cpu_format"], value_name = "FORMAT",
          ignore_case = true, value_parser = Named::<CpuFormat>::parser())]
    pub(crate) cpu: Option<Named<CpuFormat>>,
    /// The format on a GPU [default: AUTO]
    #[arg(id = "gpu_fmt", long = "gpu_fmt", aliases = ["gpu-fmt", "gpu_format"], value_name = "FORMAT",
          ignore_case = true, value_parser = Named::<GpuFormat>::parser())]
    pub(crate) gpu: Option<Named<GpuFormat>>,
}

impl FormatFlags {
    pub(crate) fn wants_gpu(&self, device: &DeviceFlags) -> bool {
        device.gpu.unwrap_or(self.gpu.is_some())
    }
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Halo")]
pub(crate) struct HaloFlags {
    /// Finish the exchange before computing anything
    #[arg(long, aliases = ["nooverlap", "no_overlap"], overrides_with = "overlap")]
    pub(crate) no_overlap: bool,
    /// Compute beside the exchange, as is the default. The later of the two flags counts
    #[arg(long, alias = "swap", overrides_with = "no_overlap")]
    overlap: bool,
    /// The window of MPI_GET and MPI_PUT [default: allocate; create under direct staging]
    #[arg(long, value_name = "KIND", ignore_case = true, value_parser = one_of(Window::ALL, Window::name))]
    pub(crate) window: Option<Window>,
    /// How a halo gets from the GPU to MPI
    #[arg(long, value_name = "HOW", default_value_t, ignore_case = true,
          value_parser = one_of(Staging::ALL, Staging::name))]
    pub(crate) staging: Staging,
    /// Pipelined staging cuts longer messages into up to four chunks
    #[arg(long, value_name = "BYTES", default_value_t = GpuOptions::default().chunk_bytes)]
    pub(crate) chunk_bytes: usize,
    /// Under direct staging, hand MPI device memory even where it is not expected to work, as in
    /// Open MPI's one-sided calls. The job may crash
    #[arg(long)]
    pub(crate) force_direct: bool,
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Time limit")]
pub(crate) struct LimitFlags {
    /// End the launch if it makes no progress for this long [default: 60 in products, else 600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
}
