mod model;
mod kernel;
mod store;
mod sys;
mod workspace;
