mod model;
mod kernel;
mod store;
mod sys;
mod workspace;
mod import;
mod ops;
mod view;
