//! Bindings to the writing half of libotf2.
