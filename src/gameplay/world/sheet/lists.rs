//! The tags, cues, events, amounts and cooldowns that a sheet lists, and its actors.

use super::grammar::{BLUEPRINT, CARGOES, CUE, EVENT, LASTING_CUE, TAG, TAG_RULES};
use super::offers::LISTS;
use super::reader::{SheetNode, SheetReader, SheetTable};
use crate::base::id::{AbilityId, AttributeId, CueId, EffectId, LastingCueId, TagId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::Grant;
use crate::gameplay::steps::{Cargo, DatumKind};
use crate::gameplay::world::{Game, RulesBuilder, Spawn};

impl<G: Game> RulesBuilder<G> {
    pub(super) fn read_lists(&mut self, root: &SheetNode<'_>) {
        for (kind, section) in LISTS {
            root.list(section).iter().for_each(|item| self.read_listed(kind, item));
        }
    }

    /// An item is a name, or a table with more about it. Naming one that exists already is no mistake.
    fn read_listed(&mut self, kind: DefinitionKind, item: &SheetNode<'_>) {
        let name = item.peek("name").and_then(|name| name.value.as_str()).unwrap_or_default();
        let mut reader = self.reader(kind.word(), name);
        let grammar = match kind {
            DefinitionKind::Tag => Some(&TAG),
            DefinitionKind::Cue => Some(&CUE),
            DefinitionKind::LastingCue => Some(&LASTING_CUE),
            DefinitionKind::Event => Some(&EVENT),
            _ => None,
        };
        let Some(grammar) = grammar.filter(|_| item.value.is_object()) else {
            reader.text(item);
            return;
        };
        let table = reader.table(item, grammar);
        let rules: Vec<_> = table.list("rules").iter().filter_map(|rule| reader.word(rule, TAG_RULES)).collect();
        let audience = table.get("audience").and_then(|audience| reader.audience(audience));
        let carries = reader.carries(kind, &table);
        let is_from_player = reader.flag(&table, "from_player");
        let Some(number) =
            table.get("name").and_then(|name| reader.text(name)).and_then(|name| self.defs.find(kind, name))
        else {
            return;
        };
        rules.into_iter().for_each(|rule| self.tag_rule(TagId(number), rule));
        match (kind, audience) {
            (DefinitionKind::Tag, Some(audience)) => self.tag_audience(TagId(number), audience),
            (DefinitionKind::Cue, Some(audience)) => self.cue_audience(CueId::<()>::new(number), audience),
            (DefinitionKind::LastingCue, Some(audience)) => self.lasting_cue_audience(LastingCueId(number), audience),
            _ => {}
        }
        if let Some(event) = self.defs.events.get_mut(number.into()).filter(|_| kind == DefinitionKind::Event) {
            event.players_may_send |= is_from_player;
            event.is_direction |= carries == Some(DatumKind::Direction);
        }
    }
}

impl SheetReader<'_> {
    fn carries(&mut self, kind: DefinitionKind, table: &SheetTable<'_>) -> Option<DatumKind> {
        let spot = table.get("carries")?;
        let carried = self.word(spot, CARGOES)?;
        let registered = self.defs.payload_type(kind, self.name)?;
        if registered.id() != Cargo::One(carried).value_type().id() {
            return self
                .report(spot, format_args!("is not what it was first registered with, `{}`", registered.name()));
        }
        Some(carried)
    }

    pub(super) fn blueprint(&mut self, spot: &SheetNode<'_>) -> Spawn<()> {
        let table = self.table(spot, &BLUEPRINT);
        let mut spawn = Spawn::new(());
        spawn.tags.extend(self.tags(&table, "tags"));
        spawn.effects.extend(self.handles(&table, "effects", DefinitionKind::Effect, EffectId));
        let abilities = self.handles(&table, "abilities", DefinitionKind::Ability, AbilityId::<()>::new);
        spawn.grants.extend(abilities.into_iter().map(Grant::new));
        for (name, value) in self.entries(table.get("attributes")) {
            let attribute = self.find(DefinitionKind::Attribute, name, &value).map(AttributeId);
            spawn.attributes.extend(attribute.zip(self.number(&value)));
        }
        spawn.is_intangible = self.flag(&table, "intangible");
        spawn.independent = self.flag(&table, "independent");
        spawn.is_always_visible = self.flag(&table, "always_visible");
        spawn.is_foreseen = self.flag(&table, "foreseen");
        spawn
    }
}
