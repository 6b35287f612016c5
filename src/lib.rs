mod model;
mod kernel;
