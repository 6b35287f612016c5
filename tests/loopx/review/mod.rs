//! What makes "done" believable: a second agent's verdict, and the tests that the goal began with.

mod by_hand;
mod hosted;
mod original_tests;
mod table;
