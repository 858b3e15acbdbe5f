//! What runs at every visit. It takes no lock and opens no file, and it allocates only when a thread
//! meets a call path for the first time or leaves its regions out of order.

pub(crate) mod call_stack;
pub(crate) mod call_tree;
pub(crate) mod ring;
pub(crate) mod table;
