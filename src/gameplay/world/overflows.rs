//! Finding the effects whose overflows lead back to themselves.

use super::mistakes::Mistakes;
use crate::base::id::EffectId;
use crate::gameplay::actor::Definitions;

/// The most effects that a mistake lists.
const LONGEST_LISTED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    NotYet,
    /// It is at this place on the path that is being followed.
    OnPath(usize),
    Done,
}

fn overflows_of(defs: &Definitions, effect: usize) -> &[EffectId] {
    let def = defs.effects.get(effect).and_then(Option::as_ref);
    def.and_then(|def| def.stacking.as_ref()).map_or(&[], |rule| &rule.overflow)
}

/// Reports each effect at which a cycle closes. A stack is still full while its overflow is applied, so once all the
/// stacks on a cycle are full, one application never ends.
pub(super) fn report_cycles(defs: &Definitions, mistakes: &mut Mistakes) {
    let mut visits = vec![Visit::NotYet; defs.effects.len()];
    let mut is_reported = vec![false; defs.effects.len()];
    for start in 0..visits.len() {
        if visits[start] != Visit::NotYet {
            continue;
        }
        visits[start] = Visit::OnPath(0);
        let mut path = vec![(start, overflows_of(defs, start).iter())];
        while let Some((effect, overflows)) = path.last_mut() {
            let Some(next) = overflows.next().map(|id| id.index()) else {
                visits[*effect] = Visit::Done;
                path.pop();
                continue;
            };
            match visits.get(next) {
                Some(Visit::NotYet) => {
                    visits[next] = Visit::OnPath(path.len());
                    path.push((next, overflows_of(defs, next).iter()));
                }
                Some(&Visit::OnPath(place)) if !is_reported[next] => {
                    is_reported[next] = true;
                    report(defs, next, path[place + 1..].iter().map(|step| step.0), mistakes);
                }
                _ => {}
            }
        }
    }
}

fn report(defs: &Definitions, effect: usize, through: impl Iterator<Item = usize>, mistakes: &mut Mistakes) {
    let names: Vec<_> = through.take(LONGEST_LISTED).map(|other| format!("{:?}", defs.effects.name(other))).collect();
    let through = if names.is_empty() { String::new() } else { format!(" through {}", names.join(" and ")) };
    let problem = format!("overflows into itself{through}, which would never end; take it out of `on_overflow`");
    mistakes.add("effect", defs.effects.name(effect), problem);
}
