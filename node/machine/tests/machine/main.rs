//! The machine's tests: scripts that read as its specification, and properties against a model.

mod board;
mod coordination;
mod describe;
mod properties;
mod scale;
mod scripts;
mod sharing;
mod steps;
