//! Our kernels beside MKL's, AOCL-Sparse's and PETSc's, as Markdown tables. `benchmarks/peers`
//! installs those and runs this.
//!
//!     peers products THREADS MATRIX...
//!     peers solves 1 MATRIX...

mod aocl;
mod call;
mod input;
mod mkl;
mod petsc;
mod products;
mod race;
mod solves;

use std::env;
use std::error::Error;

use input::Rows;
use spmv_core::Cpu;

type Outcome<T> = Result<T, Box<dyn Error>>;

struct Peers {
    mkl: mkl::Mkl,
    aocl: aocl::Aocl,
    petsc: petsc::Petsc,
}

fn main() -> Outcome<()> {
    let arguments: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let (Ok(mkl), Ok(aocl), [task, threads, sources @ ..]) =
        (env::var("MKL_RT"), env::var("AOCL_DA"), &arguments[..])
    else {
        println!("skipped: the comparison needs MKL and AOCL; run benchmarks/peers");
        return Ok(());
    };
    let universe = mpi::initialize().ok_or("MPI was started twice")?;
    let (world, cpu) = (universe.world(), Cpu::new(threads.parse()?)?);
    // Their threads may outlive `main`, so the libraries are never unloaded.
    let peers = Box::leak(Box::new(Peers {
        mkl: mkl::Mkl::load(&mkl, cpu.threads())?,
        aocl: aocl::Aocl::load(&aocl)?,
        petsc: petsc::Petsc::load()?,
    }));

    let is_solve = task == "solves";
    println!("\n{}", if is_solve { solves::HEADING } else { products::HEADING });
    let mut product_of_ratios = 1.0;
    for source in sources {
        let (name, rows) =
            (source.rsplit('/').next().unwrap_or(source), Rows::load(&world, source)?);
        product_of_ratios *= match is_solve {
            true => solves::compare(peers, name, rows)?,
            false => products::compare(&world, peers, &cpu, name, &rows)?,
        };
    }
    let mean = product_of_ratios.powf(1.0 / sources.len() as f64);
    println!("\nOver the best peer, in the geometric mean: {mean:.2}");
    Ok(())
}
