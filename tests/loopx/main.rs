//! The one integration-test binary. Each module drives the real program on real repositories.

mod audit;
mod bad_input;
mod checks;
mod cli;
mod crashes;
mod effects;
mod files;
mod forbidden;
mod gates;
mod goals;
mod guard;
mod leases;
mod quota;
mod races;
mod repair;
mod repo_kinds;
mod rooms;
mod stall;
mod state;
mod story;
mod support;
mod todos;
mod trust;
mod turn;
