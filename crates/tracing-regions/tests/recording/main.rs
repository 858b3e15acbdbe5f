//! A process makes one recording, so every test runs its program in a process of its own.

mod composing;
mod endings;
mod launches;
mod limits;
mod profiles;
mod support;
mod timelines;
mod variables;
