//! Abilities and hidden state that are there only to put a promise to the test.

use precast::prelude::*;
use precast::rewind::Trace;
use precast::{Audience, Prediction};

use crate::field::Field;
use crate::mistakes::{BLUNDER, panic_as_planted};

/// The cooldown of `Probes::count`, in ticks.
pub(crate) const COUNT_COOLDOWN: u64 = 6;
/// How often a fighter can afford `Probes::splurge`.
pub(crate) const TOKENS: u32 = 2;

#[derive(Clone, Debug)]
pub(crate) struct Probes {
    /// Counts confirmed presses of `count`, and nothing else.
    pub(crate) tally: AttributeId,
    pub(crate) count: AbilityId,
    pub(crate) counted: CueId,
    /// It has no cost and no cooldown.
    pub(crate) tap: AbilityId,
    /// A client always predicts it, and a server always refuses it. With `true` it first changes all it can.
    pub(crate) gamble: AbilityId<(bool, ActorId)>,
    /// The same, and it panics in place of refusing.
    pub(crate) blunder: AbilityId<(bool, ActorId)>,
    /// Only those two raise it.
    pub(crate) winnings: AttributeId,
    /// Only the server sees these three. A client takes luck to be 1, and it is truly less.
    pub(crate) luck: AttributeId,
    pub(crate) cursed: TagId,
    pub(crate) curse: EffectId,
    /// Only an owner sees it.
    pub(crate) gold: AttributeId,
    /// It costs more luck than anyone has.
    pub(crate) wish: AbilityId,
    /// On a dishonest client it takes away every obstacle to the next three. Anywhere else it does nothing.
    pub(crate) cheat: AbilityId<ActorId>,
    pub(crate) forbidden: AbilityId,
    pub(crate) splurge: AbilityId,
    /// Only the pet has it.
    pub(crate) bark: AbilityId,
    /// It is refused with a reason of the game's unless the middle of its target is met at its point. The target is
    /// named by its number, since the id of one that has just gone out of sight would be blanked.
    pub(crate) snipe: AbilityId<(u64, [f32; 3])>,
}

fn count(r: &mut RulesBuilder<Field>, rate: TickRate, tally: AttributeId, counted: CueId, cheer: EventId) -> AbilityId {
    let count = AbilityDef::instant(move |cx: &mut Cx<Field>, ()| {
        let id = cx.id();
        let key = cx.key().ok_or(Refusal::NotAllowed)?.current();
        cx.add_base(id, tally, 1.0);
        cx.cue(counted);
        cx.on_confirm(move |log| log.push((key, true)));
        cx.on_reject(move |log, _| log.push((key, false)));
        cx.send(id, cheer, ());
        let _always_undone = cx.window(|cx| -> Result<(), _> {
            cx.add_base(id, tally, 1000.0);
            cx.cue(counted);
            Err(Refusal::NoTarget)
        });
        // It refuses last, so that there is something to undo.
        let stunned = cx.game().stunned;
        if cx.me().has(stunned) { Err(Refusal::Blocked(stunned)) } else { Ok(()) }
    });
    r.ability("Count", count.cooldown(rate.duration(COUNT_COOLDOWN)))
}

/// Of what it changes, only its dice can decide whether another command is refused, so both kinds nearly always lead to the same commands.
fn gambles(r: &mut RulesBuilder<Field>, luck: AttributeId, winnings: AttributeId) -> [AbilityId<(bool, ActorId)>; 2] {
    let flush = r.tag("Flush");
    let jackpot = r.cue("Jackpot");
    let unlucky = r.reason("unlucky");
    let windfall = r.effect("Windfall", EffectDef::timed(Duration::from_secs(1)).modify(winnings, Op::Add, 5.0));
    let prize = r.ability("Prize", AbilityDef::instant(|_, ()| Ok(())));
    let gamble = move |cx: &mut Cx<Field>, (is_staked, other): (bool, ActorId)| {
        if is_staked {
            let id = cx.id();
            let roll = cx.rng().range(1.0..2.0);
            cx.add_base(id, winnings, roll);
            cx.add_tag(id, flush);
            cx.grant(id, prize);
            cx.apply(windfall, id);
            cx.apply(windfall, other);
            cx.spawn(Spawn::new(*cx.body()));
            cx.cue(jackpot);
        }
        // Peers know everything, so among them it is refused on the spot.
        if cx.me().get(luck) < 1.0 { Err(unlucky.into()) } else { Ok(()) }
    };
    let blunder = move |cx: &mut Cx<Field>, stake| gamble(cx, stake).map_err(|_| panic_as_planted());
    [r.ability("Gamble", AbilityDef::instant(gamble)), r.ability(BLUNDER, AbilityDef::instant(blunder))]
}

fn snipe(r: &mut RulesBuilder<Field>) -> AbilityId<(u64, [f32; 3])> {
    /// A tenth of a target's radius.
    const ERROR: f32 = 0.05;
    let missed = r.reason("missed by {}");
    let snipe = AbilityDef::instant(move |cx: &mut Cx<Field>, (target, point): (u64, [f32; 3])| {
        let hits = cx.trace(Trace::sweep(point, point, 5.0))?;
        let hit = hits.iter().find(|hit| hit.body == Some(ActorId::new(target))).ok_or(missed.with(f32::MAX))?;
        let error = (0..3).map(|axis| (hit.centre[axis] - point[axis]).abs()).fold(0.0, f32::max);
        if error <= ERROR { Ok(()) } else { Err(missed.with(error)) }
    });
    r.ability("Snipe", snipe)
}

impl Probes {
    /// `cheer` is sent by each count.
    pub(crate) fn register(r: &mut RulesBuilder<Field>, rate: TickRate, cheer: EventId) -> Self {
        let tally = r.attribute("Tally", Attribute::new(0.0));
        let winnings = r.attribute("Winnings", Attribute::new(0.0));
        let luck = r.attribute("Luck", Attribute::new(1.0).audience(Audience::Server));
        let gold = r.attribute("Gold", Attribute::new(0.0).audience(Audience::Owner));
        let tokens = r.attribute("Tokens", Attribute::new(TOKENS as f32));
        let cursed = r.tag("Cursed");
        r.tag_audience(cursed, Audience::Server);
        let curse = EffectDef::timed(Duration::from_secs(1)).modify(luck, Op::Multiply, 0.5).audience(Audience::Server);
        let counted = r.cue("Counted");
        let barked = r.cue("Barked");

        let nothing = || AbilityDef::instant(|_, ()| Ok(()));
        let count = count(r, rate, tally, counted, cheer);
        let forbidden = r.ability("Forbidden", nothing());
        let cheat = AbilityDef::instant(move |cx: &mut Cx<Field>, pet| {
            if cx.game().is_dishonest {
                let id = cx.id();
                cx.grant(id, forbidden);
                cx.shorten_cooldown(id, count, Duration::from_secs(1));
                cx.add_base(id, tokens, 1.0);
                cx.set_controller(pet, cx.me().controller());
            }
            Ok(())
        });
        let bark = AbilityDef::instant(move |cx: &mut Cx<Field>, ()| {
            cx.cue(barked);
            Ok(())
        });
        let [gamble, blunder] = gambles(r, luck, winnings);
        Self {
            tally,
            count,
            counted,
            tap: r.ability("Tap", nothing()),
            gamble,
            blunder,
            winnings,
            luck,
            cursed,
            curse: r.effect("Curse", curse),
            gold,
            wish: r.ability("Wish", nothing().cost(luck, 100.0).prediction(Prediction::ServerOnly)),
            cheat: r.ability("Cheat", cheat),
            forbidden,
            splurge: r.ability("Splurge", nothing().cost(tokens, 1.0)),
            bark: r.ability("Bark", bark.public()),
            snipe: snipe(r),
        }
    }

    /// `fighter` with what every fighter needs of these.
    pub(crate) fn equip<B>(&self, fighter: Spawn<B>) -> Spawn<B> {
        let fighter = fighter
            .attribute(self.luck, 0.5)
            .grant(self.gamble)
            .grant(self.blunder)
            .grant(self.cheat)
            .grant(self.snipe);
        [self.count, self.tap, self.wish, self.splurge].into_iter().fold(fighter, Spawn::grant)
    }
}
