//! A process makes one recording, so every test runs its program in a process of its own.

mod accounting;
mod composing;
mod endings;
mod full_disk;
mod launches;
mod limits;
mod profiles;
mod support;
mod timelines;
mod variables;
mod warnings;
