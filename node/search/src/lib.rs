//! One application's search index, on tantivy.
//!
//! It holds no text that could be shown, and knows no grant. It ranks positions, and the node asks the
//! state which of them the searcher may see. All of it can be made again from the entries, so nothing
//! here is synced, and any error means that it is thrown away.
//!
//! | Module | Job |
//! |---|---|
//! | `text` | What an entry says |
//! | `words` | Splitting that, and a query, into terms |
//! | `query` | What a user typed, as a query and as highlights |
//! | `vectors` | Storing and comparing embeddings |
//! | `index`, `fields`, `files` | Adding, erasing, and noticing damage |
//! | `containment` | Surviving damage that was not noticed |
//! | `ranking` | The best matches that may be shown, and blending two rankings |

mod containment;
mod fields;
mod files;
mod index;
mod query;
mod ranking;
#[cfg(test)]
mod tests;
mod text;
mod vectors;
mod words;

pub use containment::{contain, is_contained};
pub use fields::Document;
pub use index::{Index, Progress};
pub use query::Words;
pub use ranking::{Filter, Match, Snapshot, Target, blend};
pub use tantivy::{Result, TantivyError as Error};
pub use text::Text;
pub use vectors::Vector;
