//! The machine's tests: scripts that read as its specification, and properties against a model.

mod board;
mod properties;
mod scripts;
