//! A directed graph in columns, left to right. An edge that skips columns gets a lane in each, so it crosses no node.

use serde::Serialize;

const WIDTH: usize = 204;
const HEIGHT: usize = 62;
const GAP_X: usize = 44;
const GAP_Y: usize = 14;

#[derive(Serialize)]
pub struct Layout {
    nodes: Vec<Rect>,
    edges: Vec<Edge>,
    width: usize,
    height: usize,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Rect {
    x: usize,
    y: usize,
    width: usize,
    height: usize,
}

#[derive(Serialize)]
struct Edge {
    from: usize,
    path: String,
}

/// Each node's column: one past the last of those before it. A cycle, which a merge can make, is cut anywhere.
fn depths(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let mut depths: Vec<Option<usize>> = vec![None; count];
    let before = |node: usize| {
        edges
            .iter()
            .filter(move |edge| edge.1 == node)
            .map(|edge| edge.0)
    };
    let is_waiting = |node: usize, depths: &[Option<usize>]| {
        before(node).any(|earlier| depths[earlier].is_none())
    };
    while let Some(node) = (0..count)
        .filter(|node| depths[*node].is_none())
        .min_by_key(|node| is_waiting(*node, &depths))
    {
        depths[node] = Some(
            before(node)
                .filter_map(|earlier| Some(depths[earlier]? + 1))
                .max()
                .unwrap_or(0),
        );
    }
    depths.into_iter().flatten().collect()
}

pub fn layers(count: usize, edges: &[(usize, usize)]) -> Layout {
    let depths = depths(count, edges);
    let edges: Vec<(usize, usize)> = edges
        .iter()
        .copied()
        .filter(|(from, to)| depths[*from] < depths[*to])
        .collect();
    let mut nodes = vec![Rect::default(); count];
    // For each node, the height of its middle, and then of its lane in each later column.
    let mut tracks: Vec<Vec<usize>> = vec![vec![]; count];
    for column in 0..=depths.iter().copied().max().unwrap_or(0) {
        let passes = |node: usize| {
            depths[node] < column
                && edges
                    .iter()
                    .any(|edge| edge.0 == node && depths[edge.1] > column)
        };
        let wanted = |node: usize| {
            let before = edges
                .iter()
                .filter(|edge| edge.1 == node)
                .filter_map(|edge| tracks[edge.0].last().copied());
            let middles: Vec<usize> = before.collect();
            tracks[node]
                .last()
                .copied()
                .unwrap_or(middles.iter().sum::<usize>() / middles.len().max(1))
        };
        let here = (0..count).filter(|node| depths[*node] == column || passes(*node));
        let mut slots: Vec<(usize, bool, usize)> = here
            .map(|node| (wanted(node), passes(node), node))
            .collect();
        slots.sort();
        let mut free = 0;
        for (middle, is_lane, node) in slots {
            let height = if is_lane { 0 } else { HEIGHT };
            let y = middle.saturating_sub(height / 2).max(free);
            free = y + height + GAP_Y;
            tracks[node].push(y + height / 2);
            if !is_lane {
                nodes[node] = Rect {
                    x: column * (WIDTH + GAP_X),
                    y,
                    width: WIDTH,
                    height,
                };
            }
        }
    }
    let edge = |&(from, to): &(usize, usize)| {
        let (mut x, mut y) = (nodes[from].x + WIDTH, tracks[from][0]);
        let mut path = format!("M{x} {y}");
        for next in tracks[from][1..depths[to] - depths[from]]
            .iter()
            .copied()
            .chain([tracks[to][0]])
        {
            let (bend, end) = (x + GAP_X / 2, x + GAP_X - 8);
            x = (x + GAP_X + WIDTH).min(nodes[to].x - 1);
            path += &format!("C{bend} {y} {} {next} {end} {next}H{x}", bend - 8);
            y = next;
        }
        Edge { from, path }
    };
    Layout {
        edges: edges.iter().map(edge).collect(),
        width: nodes.iter().map(|node| node.x + WIDTH).max().unwrap_or(0),
        height: tracks
            .iter()
            .flatten()
            .max()
            .map_or(0, |middle| middle + HEIGHT / 2),
        nodes,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_edge_goes_round_the_node_between() {
        let layout = layers(3, &[(0, 1), (1, 2), (0, 2)]);
        assert_eq!(
            layout
                .nodes
                .iter()
                .map(|node| (node.x, node.y))
                .collect::<Vec<_>>(),
            [(0, 0), (248, 0), (496, 22)]
        );
        assert_eq!(
            layout.edges[2].path,
            "M204 31C226 31 218 76 240 76H452C474 76 466 53 488 53H495"
        );
    }

    #[test]
    fn a_cycle_is_drawn_less_one_edge() {
        let layout = layers(3, &[(0, 1), (1, 2), (2, 0)]);
        assert_eq!((layout.nodes.len(), layout.edges.len()), (3, 2));
    }
}
