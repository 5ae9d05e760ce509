//! The desk's state, with no browser: a reviewer's inputs on one side, and a simulated server on the other.

mod bench;
mod examples;
mod orders;
