//! Which attributes depend on which, and the order in which to work them out.

use std::collections::BTreeSet;

use super::mistakes::Mistakes;
use crate::base::id::AttributeId;
use crate::gameplay::actor::Definitions;
use crate::gameplay::attribute::{Input, Magnitude};

/// `reader` is worked out from `read`, perhaps only while the effect `through` is on.
struct Edge<'a> {
    read: usize,
    reader: usize,
    through: Option<&'a str>,
}

fn edges(defs: &Definitions) -> Vec<Edge<'_>> {
    let mut edges = Vec::new();
    let mut add = |reader: usize, magnitude: &Magnitude, through: Option<_>| {
        for input in magnitude.all_inputs(&defs.tunables) {
            // An attribute's own definition has nothing to take a snapshot at.
            if let Input::Attribute(capture) = input
                && (capture.live || through.is_none())
                && reader.max(capture.attribute.index()) < defs.attributes.len()
            {
                edges.push(Edge { read: capture.attribute.index(), reader, through });
            }
        }
    };
    for (number, _, def) in defs.attributes.iter() {
        for magnitude in def.iter().flat_map(|def| def.magnitudes()) {
            add(number.into(), magnitude, None);
        }
    }
    for (_, name, def) in defs.effects.iter() {
        for modifier in def.iter().filter(|def| def.is_held()).flat_map(|def| &def.modifiers) {
            add(modifier.attribute.index(), &modifier.magnitude, Some(name));
        }
    }
    edges
}

/// Fills in the order of `defs`' attributes, or reports a cycle.
pub(super) fn order(defs: &mut Definitions, mistakes: &mut Mistakes) {
    let edges = edges(defs);
    let count = defs.attributes.len();
    let mut readers = vec![Vec::new(); count];
    let mut unread = vec![0usize; count];
    for edge in &edges {
        readers[edge.read].push(edge.reader);
        unread[edge.reader] += 1;
    }
    let mut order: Vec<usize> = (0..count).filter(|attribute| unread[*attribute] == 0).collect();
    let mut done = 0;
    while let Some(&next) = order.get(done) {
        done += 1;
        for &reader in &readers[next] {
            unread[reader] -= 1;
            order.extend((unread[reader] == 0).then_some(reader));
        }
    }
    if order.len() < count {
        return report_cycles(defs, &edges, &unread, mistakes);
    }

    // Sets of positions in `order`, so that each comes out sorted.
    let mut affected = vec![BTreeSet::new(); count];
    for (position, &attribute) in order.iter().enumerate().rev() {
        let below = readers[attribute].iter().flat_map(|reader| affected[*reader].iter().copied());
        affected[attribute] = below.chain([position]).collect();
    }
    let id = |position: usize| AttributeId(order[position] as u16);
    defs.affected = affected.into_iter().map(|positions| positions.into_iter().map(id).collect()).collect();
    defs.attribute_order = (0..count).map(id).collect();
}

/// Each attribute that is left reads another that is left, so a walk backwards must meet a cycle.
fn report_cycles(defs: &Definitions, edges: &[Edge<'_>], unread: &[usize], mistakes: &mut Mistakes) {
    let mut visited = vec![false; unread.len()];
    for start in (0..unread.len()).filter(|attribute| unread[*attribute] > 0) {
        let mut path = Vec::new();
        let mut at = start;
        while !std::mem::replace(&mut visited[at], true) {
            let Some(edge) = edges.iter().find(|edge| edge.reader == at && unread[edge.read] > 0) else { break };
            path.push(edge);
            at = edge.read;
        }
        let Some(first) = path.iter().position(|edge| edge.reader == at) else { continue };
        let steps = path[first..].iter().map(|edge| match (defs.attributes.name(edge.read), edge.through) {
            (name, Some(effect)) => format!("reads {name:?} (through effect {effect:?})"),
            (name, None) => format!("reads {name:?}"),
        });
        let cycle = steps.collect::<Vec<_>>().join(", which ");
        let problem = format!("depends on itself: it {cycle}; break the cycle, or read a snapshot in the effect");
        mistakes.add("attribute", defs.attributes.name(at), problem);
    }
}
