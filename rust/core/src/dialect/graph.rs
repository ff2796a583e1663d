//! Which nodes of a graph lie on a cycle together.

/// For each of `count` nodes that lies on a cycle, a number that it shares with the others on its cycles.
///
/// This is Kosaraju's algorithm, with work lists because a chain of definitions can be longer than any stack.
pub(super) fn cycles(count: usize, successors: impl Fn(usize) -> Vec<usize>) -> Vec<Option<usize>> {
    let (mut predecessors, mut is_seen, mut finished) = (vec![Vec::new(); count], vec![false; count], Vec::new());
    let mut pending: Vec<_> = (0..count).map(|node| (node, false)).collect();
    while let Some((node, is_finished)) = pending.pop() {
        if is_finished {
            finished.push(node);
        } else if !std::mem::replace(&mut is_seen[node], true) {
            pending.push((node, true));
            for next in successors(node) {
                predecessors[next].push(node);
                pending.push((next, false));
            }
        }
    }
    let (mut groups, mut is_placed) = (vec![None; count], vec![false; count]);
    for &first in finished.iter().rev() {
        let mut members = Vec::new();
        let mut pending = vec![first];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_placed[node], true) {
                members.push(node);
                pending.extend(&predecessors[node]);
            }
        }
        if members.len() > 1 || predecessors[first].contains(&first) {
            members.into_iter().for_each(|node| groups[node] = Some(first));
        }
    }
    groups
}
