//! Lays out a directed graph in columns, left to right.
//!
//! An arrow that skips columns gets a lane in each of them, so it crosses no node. The work grows
//! quickly with the size of the graph, so the caller must keep that small.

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

/// An arrow as it is drawn.
#[derive(Serialize)]
struct Edge {
    from: usize,
    path: String,
}

/// An arrow between two nodes, which are given by their numbers.
#[derive(Clone, Copy)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
}

/// A place in one column: for a node itself, or for the lane of its arrows that pass through.
/// Slots sort from top to bottom.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    /// The height at which its middle would best be.
    wanted_middle: usize,
    is_lane: bool,
    node: usize,
}

/// A layout in the making.
struct Placement {
    arrows: Vec<Arrow>,
    /// For each node, its column.
    columns: Vec<usize>,
    nodes: Vec<Rect>,
    /// For each node, the height of its middle, and then of its lane in each later column.
    tracks: Vec<Vec<usize>>,
}

pub fn in_columns(count: usize, arrows: &[Arrow]) -> Layout {
    let columns = columns_of(count, arrows);
    let last_column = columns.iter().copied().max().unwrap_or(0);
    let mut arrows = arrows.to_vec();
    arrows.retain(|arrow| columns[arrow.from] < columns[arrow.to]);
    let mut placement = Placement {
        arrows,
        columns,
        nodes: vec![Rect::default(); count],
        tracks: vec![vec![]; count],
    };
    for column in 0..=last_column {
        placement.fill(column);
    }
    let edges = placement
        .arrows
        .iter()
        .map(|arrow| placement.draw(*arrow))
        .collect();
    let rightmost = placement.nodes.iter().map(|node| node.x).max();
    let lowest_middle = placement.tracks.iter().flatten().max();
    Layout {
        edges,
        width: rightmost.map_or(0, |x| x + WIDTH),
        height: lowest_middle.map_or(0, |middle| middle + HEIGHT / 2),
        nodes: placement.nodes,
    }
}

/// The nodes that have an arrow to this one.
fn sources(arrows: &[Arrow], node: usize) -> impl Iterator<Item = usize> {
    arrows
        .iter()
        .filter(move |arrow| arrow.to == node)
        .map(|arrow| arrow.from)
}

/// Each node's column, which is one past the last of its sources. A cycle, which a merge can make,
/// is cut anywhere.
fn columns_of(count: usize, arrows: &[Arrow]) -> Vec<usize> {
    let mut columns: Vec<Option<usize>> = vec![None; count];
    loop {
        let is_waiting =
            |node: &usize| sources(arrows, *node).any(|source| columns[source].is_none());
        let unplaced = (0..count).filter(|node| columns[*node].is_none());
        let Some(node) = unplaced.min_by_key(is_waiting) else {
            return columns.into_iter().flatten().collect();
        };
        let last_source = sources(arrows, node)
            .filter_map(|source| columns[source])
            .max();
        columns[node] = Some(last_source.map_or(0, |column| column + 1));
    }
}

impl Placement {
    /// Places a column's nodes and lanes from the top down, each as near as it can to its wish.
    fn fill(&mut self, column: usize) {
        let mut slots = vec![];
        for node in 0..self.nodes.len() {
            let is_lane = self.passes_through(node, column);
            if is_lane || self.columns[node] == column {
                slots.push(Slot {
                    wanted_middle: self.wanted_middle(node),
                    is_lane,
                    node,
                });
            }
        }
        slots.sort();
        let mut first_free = 0;
        for slot in slots {
            let height = if slot.is_lane { 0 } else { HEIGHT };
            let y = slot
                .wanted_middle
                .saturating_sub(height / 2)
                .max(first_free);
            first_free = y + height + GAP_Y;
            self.tracks[slot.node].push(y + height / 2);
            if !slot.is_lane {
                self.nodes[slot.node] = Rect {
                    x: column * (WIDTH + GAP_X),
                    y,
                    width: WIDTH,
                    height,
                };
            }
        }
    }

    /// Whether an arrow from this node skips the column.
    fn passes_through(&self, node: usize, column: usize) -> bool {
        let ends_later = |arrow: &Arrow| arrow.from == node && self.columns[arrow.to] > column;
        self.columns[node] < column && self.arrows.iter().any(ends_later)
    }

    /// A lane goes straight on. A node stands at the mean height of its sources.
    fn wanted_middle(&self, node: usize) -> usize {
        if let Some(middle) = self.tracks[node].last() {
            return *middle;
        }
        let middles: Vec<usize> = sources(&self.arrows, node)
            .filter_map(|source| self.tracks[source].last().copied())
            .collect();
        middles.iter().sum::<usize>() / middles.len().max(1)
    }

    /// The SVG path: a bend in each gap between columns, and a straight line along each lane.
    fn draw(&self, Arrow { from, to }: Arrow) -> Edge {
        let columns_crossed = self.columns[to] - self.columns[from];
        let mut heights = self.tracks[from][1..columns_crossed].to_vec();
        heights.push(self.tracks[to][0]);

        let mut x = self.nodes[from].x + WIDTH;
        let mut y = self.tracks[from][0];
        let mut path = format!("M{x} {y}");
        for next_y in heights {
            let bend = x + GAP_X / 2;
            let bend_end = x + GAP_X - 8;
            x = (x + GAP_X + WIDTH).min(self.nodes[to].x - 1);
            path += &format!("C{bend} {y} {} {next_y} {bend_end} {next_y}H{x}", bend - 8);
            y = next_y;
        }
        Edge { from, path }
    }
}

#[cfg(test)]
mod tests {
    use super::{Arrow, Layout, in_columns};

    fn three_nodes(arrows: [(usize, usize); 3]) -> Layout {
        in_columns(3, &arrows.map(|(from, to)| Arrow { from, to }))
    }

    #[test]
    fn a_long_edge_goes_round_the_node_between() {
        let layout = three_nodes([(0, 1), (1, 2), (0, 2)]);
        let corners: Vec<_> = layout.nodes.iter().map(|node| (node.x, node.y)).collect();
        assert_eq!(corners, [(0, 0), (248, 0), (496, 22)]);
        assert_eq!(
            layout.edges[2].path,
            "M204 31C226 31 218 76 240 76H452C474 76 466 53 488 53H495"
        );
    }

    #[test]
    fn a_cycle_is_drawn_less_one_edge() {
        let layout = three_nodes([(0, 1), (1, 2), (2, 0)]);
        assert_eq!(layout.nodes.len(), 3);
        assert_eq!(layout.edges.len(), 2);
    }
}
