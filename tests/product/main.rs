//! Tests of the whole product, most of them on several ranks.

mod bad_input;
mod cluster;
mod doctor;
mod faults;
mod formats;
mod gpu;
mod gpu_check;
mod gpu_nodes;
mod gpu_recording;
mod halo;
mod launch;
mod matrices;
mod operator;
mod partition_files;
mod pattern;
mod psblas;
mod recording;
mod release_1;
mod resources;
mod scripts;
mod shapes;
mod solver;
mod study;
mod sweep;
mod tune;
