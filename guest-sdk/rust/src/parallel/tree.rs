//! Combines the results of a loop's blocks in an order that depends only on how many there are.
//!
//! Blocks are the leaves of a binary tree: 0 with 1, 2 with 3, then those two results, and so on.
//! Whoever holds two siblings may combine them, so it does not matter who that is.

/// The result of the `width` blocks from `first` on, which are a whole subtree.
pub struct Node<T> {
    first: usize,
    width: usize,
    value: T,
}

impl<T> Node<T> {
    pub fn leaf(block: usize, value: T) -> Self {
        Node {
            first: block,
            width: 1,
            value,
        }
    }

    fn is_left_sibling_of(&self, right: &Self) -> bool {
        self.width == right.width && self.first | self.width == right.first
    }
}

/// Adds a node that lies beyond all of `nodes`.
pub fn push<T>(nodes: &mut Vec<Node<T>>, mut node: Node<T>, combine: impl Fn(T, T) -> T) {
    while let Some(left) = nodes.pop_if(|left| left.is_left_sibling_of(&node)) {
        node = Node {
            first: left.first,
            width: 2 * left.width,
            value: combine(left.value, node.value),
        };
    }
    nodes.push(node);
}

/// The result of all blocks, from nodes that cover each once.
pub fn finish<T>(mut nodes: Vec<Node<T>>, combine: impl Fn(T, T) -> T) -> Option<T> {
    nodes.sort_by_key(|node| node.first);
    let mut roots = Vec::new();
    for node in nodes {
        push(&mut roots, node, &combine);
    }
    roots.into_iter().map(|root| root.value).reduce(combine)
}
