//! Records `tracing` spans as a call-path profile.
