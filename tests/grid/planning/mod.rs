//! What the planner does by itself, draining and arrays.
