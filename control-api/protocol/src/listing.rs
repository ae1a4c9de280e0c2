//! How lists are searched, sorted and paged.
