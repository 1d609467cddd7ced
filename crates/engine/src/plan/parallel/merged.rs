//! OceanBase merges simple derived tables and IN or EXISTS subqueries into the block around them, and a table hint of
//! that block then reaches their tables.

use super::hints::scans;
use crate::plan::logical::QueryBlock;
use crate::plan::node::{JoinKind, Node, Op, Scan};

/// The scans of inner blocks that `name` stands for in a hint of `block`, each as its block and alias.
pub fn reached(root: &Node, blocks: &[QueryBlock], block: usize, name: &str) -> Vec<(usize, String)> {
    let all = scans(root);
    if all.iter().any(|scan| scan.block == block && scan.alias == name) {
        return Vec::new();
    }
    let derived = &blocks[block].derived;
    let inside = |scan: &Scan| derived.iter().find(|(_, inner)| inner.contains(&scan.block));
    let named = |scan: &Scan| {
        let only_table = |inner: &[usize]| all.iter().filter(|other| inner.contains(&other.block)).count() == 1;
        scan.alias == name || inside(scan).is_some_and(|(alias, inner)| alias == name && only_table(inner))
    };
    let merged = |scan: &Scan| {
        let path = path_to(root, scan);
        let Some(meeting) = path.iter().rposition(|node| scans(node).iter().any(|own| own.block == block)) else {
            return inside(scan).is_some() && !path.iter().any(|node| matches!(node.op, Op::UnionAll));
        };
        let stays_apart = |node: &&Node| match &node.op {
            Op::Join(join) => matches!(join.kind, JoinKind::Single | JoinKind::Mark(_)),
            op => matches!(op, Op::Aggregate(_) | Op::Window(_) | Op::Limit { .. } | Op::UnionAll),
        };
        !path[meeting..].iter().any(stays_apart)
    };
    let found = all.iter().filter(|scan| scan.block != block && named(scan) && merged(scan));
    found.map(|scan| (scan.block, scan.alias.clone())).collect()
}

/// From `node` down to the scan; empty if it is not there.
fn path_to<'a>(node: &'a Node, scan: &Scan) -> Vec<&'a Node> {
    if matches!(&node.op, Op::Scan(found) if std::ptr::eq(found, scan)) {
        return vec![node];
    }
    let below = node.inputs.iter().map(|input| path_to(input, scan)).find(|path| !path.is_empty());
    below.map_or_else(Vec::new, |path| [vec![node], path].concat())
}
