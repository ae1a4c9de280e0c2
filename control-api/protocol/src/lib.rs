//! The wire types of the REST API and of the link to agents.
