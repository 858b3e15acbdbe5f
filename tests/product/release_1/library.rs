//! A program that uses all of the first release's `spmv-core` and `tracing-regions`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use profile_format::profile::Profile;
use spmv_core::{
    Backend, Cpu, CpuFormat, Error, ErrorKind, Generator, Gpu, GpuFormat, GpuOptions, Matrix,
    Operator, Partition, ReferenceRow, Result, Staging, Storage, Vector, Window,
};
use tracing_regions::{Recording, RegionLayer, Settings};

use crate::launch::{Launch, as_rank, documents, scratch};

/// Sums of neighbours on a ring, with four points a rank.
fn ring(world: &SimpleCommunicator) -> Result<Matrix> {
    let (first, points) = (4 * world.rank() as u64, 4 * world.size() as u64);
    Matrix::from_rows(world, 4, (first..first + 4).map(|i| [(i, 1.0), ((i + 1) % points, 1.0)]))
}

fn matrices(world: &SimpleCommunicator) -> Result<()> {
    let matrix = ring(world)?;
    let sizes: [u64; 3] = [matrix.rows(), matrix.cols(), matrix.entries()];
    let local: [usize; 3] = [matrix.local_rows(), matrix.local_cols(), matrix.local_entries()];
    assert_eq!((sizes, local), ([8, 8, 16], [4, 4, 8]));
    assert!(matrix.row_ids().len() == 4 && matrix.row_ids().eq(matrix.column_ids()));
    let ReferenceRow { value, magnitude, .. } = matrix.reference_product(|_| -1.0)[0];
    assert_eq!((value, magnitude), (-2.0, 2.0));

    let (binary, text) = (Path::new("ring.bin"), Path::new("ring.mtx"));
    matrix.save_binary(binary)?;
    matrix.save_matrix_market(text)?;
    let progress = |done: u64, total: u64| assert!(done <= total);
    let read = Matrix::read_with_progress(world, text, Partition::Graph, &progress)?;
    assert_eq!(read.checksum(), Matrix::read(world, binary, Partition::Block)?.checksum());

    let generator: Generator = "stencil7:3".parse()?;
    assert_eq!(Matrix::generate(world, &generator, Partition::default())?.rows(), 27);
    assert_eq!(generator.to_string(), "stencil7:3");
    let absent: Option<Error> = Matrix::read(world, Path::new("absent"), Partition::Block).err();
    assert_eq!(absent.map(|error| error.kind()), Some(ErrorKind::Input));
    Ok(())
}

fn products(mut a: Operator) -> Result<()> {
    a.set_overlap(true);
    a.set_window(Window::Allocate);
    assert_eq!(a.window(), Window::Allocate);
    a.open(Backend::Neighbor)?;
    let mut y = [1.0; 4];
    a.multiply(3.0, &[1.0; 4], 1.0, &mut y)?;
    assert_eq!(y, [7.0; 4]);

    let (mut x, mut y): (Vector, Vector) = (a.vector(&[0.0; 4])?, a.vector(&y)?);
    x.write(&[2.0; 4])?;
    a.compute_only(&x, &mut y)?;
    a.exchange_only(&x, &mut y)?;
    a.multiply_resident(1.0, &x, 0.0, &mut y)?;
    a.synchronize()?;
    assert_eq!((y.to_vec()?, y.len(), y.is_empty()), (vec![4.0; 4], 4, false));
    assert_eq!(a.damaged_peers(&x)?, Vec::<usize>::new());
    let traffic: BTreeMap<usize, u64> = a.traffic();
    assert!(traffic.into_values().eq([8]));
    let Storage { bytes, description, conversion, .. } = a.storage().clone();
    assert!(bytes > 0_usize && !description.is_empty() && conversion > Duration::ZERO);
    a.report_stream_times()?;
    a.close()
}

fn devices(world: &SimpleCommunicator) -> Result<()> {
    let (matrix, cpu) = (ring(world)?, Cpu::pinned(2, &[])?);
    assert!(cpu.threads() == 2 && Cpu::new(1)?.memory_bandwidth(1 << 16) > 0.0);
    products(Operator::on_cpu(&matrix, &cpu.clone(), CpuFormat::Csr)?)?;
    // Only a matrix of some size is shared among the threads.
    let large = Matrix::generate(world, &"stencil27:24".parse()?, Partition::Block)?;
    let (x, mut y) = (vec![1.0; large.local_cols()], vec![0.0; large.local_rows()]);
    Operator::on_cpu(&large, &cpu, CpuFormat::Csr)?.multiply(1.0, &x, 0.0, &mut y)?;

    let (gpu, visible): (Gpu, Vec<String>) = (Gpu::for_rank(world)?, Gpu::visible()?);
    assert_eq!(gpu.pci_bus_id(), visible[gpu.ordinal()]);
    assert_eq!(gpu.name(), Gpu::open(0)?.name());
    assert!(gpu.is_emulated() && gpu.cache_bytes() > 0);
    let _: fn(&Gpu) -> Result<f64> = Gpu::memory_bandwidth;
    let mut options = GpuOptions::default();
    (options.format, options.staging, options.chunk_bytes) = (GpuFormat::Csrg, Staging::Host, 64);
    products(Operator::on_gpu(&matrix, &gpu.clone(), options)?)
}

fn program(world: &SimpleCommunicator) {
    let settings = Settings::from_env().unwrap();
    assert!(settings.is_enabled() && settings.results_dir().is_none());
    let settings = settings.rank(world.rank() as u32, 2).launch(Path::new("results"), "named");
    let recording: Recording = settings.clone().init().unwrap();
    recording.align_clock(
        |peer: u32, value: u64| world.process_at_rank(peer as i32).send(&value),
        |peer: u32| world.process_at_rank(peer as i32).receive().0,
    );
    recording.pause();
    matrices(world).unwrap();
    recording.resume();
    tracing::info_span!(target: "program", "solve").in_scope(|| devices(world)).unwrap();
    recording.finish().unwrap();

    type Layered = std::result::Result<(Option<RegionLayer>, Recording), tracing_regions::Error>;
    let second: [Layered; 2] = [settings.layer(), tracing_regions::layer()];
    assert!(second.iter().all(|it| matches!(it, Err(tracing_regions::Error::SecondRecording))));
    assert!(tracing_regions::init().is_err());
    let _: fn(&Recording, &str) = Recording::abandon;
}

#[test]
fn a_program_multiplies_and_records_the_released_regions() {
    if as_rank(program) {
        return;
    }
    let folder = scratch();
    let launch = Launch::new().emulated_gpu().env("TRACE", "trace").within(&folder);
    let test = concat!(module_path!(), "::a_program_multiplies_and_records_the_released_regions");
    launch.this_test(test, 2).all_ranks_pass(2);
    let profiles: Vec<Profile> = documents(folder.path().join("results/2ranks/named"));
    let regions: BTreeSet<_> = profiles[1].regions.iter().map(|region| &*region.name).collect();
    let released = "program::solve spmv::product kernel::owned kernel::ghost kernel::worker \
                    halo::setup halo::pack halo::start halo::wait halo::close copy::d2h copy::h2d \
                    device::wait";
    for region in released.split(' ') {
        assert!(regions.contains(region), "no {region} in {regions:?}");
    }
}

#[test]
fn every_choice_keeps_its_variant_and_its_name() {
    macro_rules! expect {
        ($choice:ident: $($variant:ident $name:literal),+) => {$(
            assert_eq!(($name.parse(), $choice::$variant.name()), (Ok($choice::$variant), $name));
            assert!($choice::ALL.contains(&$choice::$variant));
        )+};
    }
    expect!(Backend: P2p "P2P", Neighbor "NEIGHBOR", PersistentNeighbor "PNEIGHBOR", Get "MPI_GET",
        Put "MPI_PUT", PersistentP2p "P2P_PERSISTENT", Shared "SHARED");
    expect!(CpuFormat: Auto "AUTO", Coo "COO", Csr "CSR", Ell "ELL", Hll "HLL", Hdia "HDIA");
    expect!(GpuFormat: Auto "AUTO", Csrg "CSRG", Elg "ELG", Hlg "HLG", Hybg "HYBG", Hdiag "HDIAG",
        CusparseCsr1 "CUSPARSE_CSR_ALG1", CusparseCsr2 "CUSPARSE_CSR_ALG2",
        CusparseSell "CUSPARSE_SELL");
    expect!(Partition: Block "block", Graph "graph");
    expect!(Staging: Host "host", Pipelined "pipelined", Direct "direct");
    expect!(Window: Create "create", Allocate "allocate", Dynamic "dynamic");
    assert!(GpuFormat::CusparseSell.is_cusparse());
    let _ = [ErrorKind::Input, ErrorKind::Unsupported, ErrorKind::Device, ErrorKind::Mpi];
}
