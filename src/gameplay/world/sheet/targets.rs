//! Aims, filters and the teams' sight in a sheet.

use super::grammar::{AIM, RELATIONS, SIGHT};
use super::reader::{SheetNode, SheetReader};
use crate::base::id::TagId;
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::{AimKind, Targeting};
use crate::gameplay::filter::Filter;
use crate::gameplay::team::TeamSight;

const KINDS: [(&str, AimKind); 3] =
    [("direction", AimKind::Direction), ("point", AimKind::Point), ("actor", AimKind::Actor)];

impl SheetReader<'_> {
    /// What it leaves out stays as the code has `declared` it.
    pub(super) fn aim(&mut self, spot: &SheetNode<'_>, declared: Option<&Targeting>) -> Option<Targeting> {
        let table = self.table(spot, &AIM);
        let (kind, range) = KINDS.into_iter().find_map(|(key, kind)| Some((kind, table.get(key)?)))?;
        // With a range that cannot be read it is still an aim, so that no other mistake follows from its lack.
        let range = self.magnitude(range).unwrap_or(0.0.into());
        let mut aim = declared.cloned().unwrap_or_else(|| Targeting::new(kind, range.clone()));
        aim.kind = kind;
        aim.range = range;
        aim.radius = self.optional_magnitude(&table, "radius").or(aim.radius);
        aim.half_angle = self.optional_magnitude(&table, "cone").or(aim.half_angle);
        if table.get("through_walls").is_some() {
            aim.needs_clear_line = !self.flag(&table, "through_walls");
        }
        if let Some(filter) = table.get("relations").or(table.get("matching")).filter(|_| kind != AimKind::Actor) {
            return self.report(filter, "is for an aim at an actor");
        }
        if let Some(relations) = table.get("relations") {
            aim.filter.relations = relations.items().iter().filter_map(|word| self.word(word, RELATIONS)).collect();
        }
        aim.filter = self.queries(table.list("matching")).into_iter().fold(aim.filter, Filter::matching);
        Some(aim)
    }

    pub(super) fn sight(&mut self, spot: &SheetNode<'_>) -> Option<TeamSight> {
        let table = self.table(spot, &SIGHT);
        let range = table.get("range").and_then(|name| self.attribute_id(name));
        let stealth = table.get("stealth").and_then(|name| self.handle(name, DefinitionKind::Tag)).map(TagId);
        let true_sight = table.get("true_sight").and_then(|name| self.attribute_id(name));
        let is_blocked_by_level = self.flag(&table, "blocked_by_level");
        Some(TeamSight { range: range?, stealth, true_sight, is_blocked_by_level })
    }
}
