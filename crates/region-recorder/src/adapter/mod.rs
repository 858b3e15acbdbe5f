//! What an adapter calls. Each function tries the hot path first, and otherwise goes to the shared
//! state or to the recorder of a preloaded library.

pub(crate) mod align;
pub(crate) mod dispatch;
pub(crate) mod guest;
pub(crate) mod host;
pub(crate) mod lifecycle;
pub(crate) mod messages;
pub(crate) mod recording;
pub(crate) mod visits;
