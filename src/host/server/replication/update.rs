//! One client's update, made by taking its feed through each stage.

use super::baseline::Footing;
use super::encoder::ActorEncoder;
use super::feed::Feed;
use super::foresight::Choice;
use super::pieces::{Receipt, UpdateWriter};
use super::plan::{Delivery, Plan};
use super::schedule::Schedule;
use super::snapshot::WorldSnapshot;
use super::survey::{Findings, Survey};
use super::visibility::{Outlook, TeamViews};
use crate::gameplay::sim::PlayerInput;
use crate::gameplay::world::Game;
use crate::wire::EntryWriter;

/// The making of one client's update.
pub(super) struct Job<'a, G: Game> {
    pub(super) feed: &'a mut Feed,
    pub(super) player: &'a PlayerInput<G::Input>,
    pub(super) receipt: Receipt,
    pub(super) delivery: Delivery,
}

/// The footings on which so much is likely to be sent that nearly all of a world of so many `actors` will be.
pub(super) fn common_footings<G: Game>(jobs: &[Job<'_, G>], actors: usize) -> Vec<Footing> {
    let lineups = jobs.iter().map(|job| &job.feed.lineup).filter(|lineup| lineup.in_runs > 0);
    let mut uses: Vec<_> = lineups.map(|lineup| (lineup.likely_footing(), lineup.in_runs)).collect();
    uses.sort_unstable();
    let is_common = |alike: &&[(Footing, usize)]| alike.iter().map(|(_, count)| count).sum::<usize>() >= 2 * actors;
    uses.chunk_by(|a, b| a.0 == b.0).filter(is_common).map(|alike| alike[0].0).collect()
}

/// What a thread reuses from one job to the next.
pub(super) struct Scratch<G: Game> {
    outlook: Outlook,
    findings: Findings,
    encoder: ActorEncoder<G>,
    writer: EntryWriter,
}

impl<G: Game> Default for Scratch<G> {
    fn default() -> Self {
        let (outlook, findings, encoder, writer) = Default::default();
        Self { outlook, findings, encoder, writer }
    }
}

impl<G: Game> Scratch<G> {
    pub(super) fn work(&mut self, snapshot: &WorldSnapshot<'_, G>, teams: &TeamViews, jobs: &mut [Job<'_, G>]) {
        let mut plan = Plan::new(&snapshot.encoded);
        for job in jobs {
            self.look(snapshot, teams, job);
            plan.delivery = job.delivery;
            plan.list(&mut job.feed.lineup);
            self.send(snapshot, &mut plan, job);
        }
    }

    /// Finds what the client sees, and decides each actor's edition.
    fn look(&mut self, snapshot: &WorldSnapshot<'_, G>, teams: &TeamViews, job: &mut Job<'_, G>) {
        let Self { outlook, findings, encoder, .. } = self;
        let Job { feed, player, .. } = job;
        outlook.look(snapshot, teams, player);
        let mut survey = Survey { snapshot: &snapshot.encoded, outlook, player: player.player, findings };
        survey.run(&mut feed.lineup, &mut feed.happenings);

        let choice = Choice::new(snapshot, player, feed.ticks_per_update, &mut feed.foresight);
        let placements = choice.run(findings, &mut feed.lineup, encoder);
        let ids = snapshot.world.ids();
        feed.perspective.placements = Some(placements);
        feed.perspective.in_view.clear();
        if player.in_view.is_some() {
            outlook.slots().for_each(|slot| feed.perspective.in_view.push(ids[slot]));
        }
    }

    /// Chooses among the entries of `plan`, and writes them.
    fn send(&mut self, snapshot: &WorldSnapshot<'_, G>, plan: &mut Plan<'_>, job: &mut Job<'_, G>) {
        let &WorldSnapshot { rules, world, .. } = snapshot;
        let (player, receipt) = (job.player, job.receipt);
        let ticks = job.feed.newest().map_or(0, |newest| world.tick.since(newest));
        let Feed { verdicts, ticks_per_update, budget, lineup, pending_pieces: out, .. } = job.feed;
        let viewer = std::cell::LazyCell::new(|| player.viewer(rules, world));
        let share = |slot| {
            let actor = world.at(slot);
            let nearness = player.visibility.sight.map_or(1.0, |sight| sight.nearness(rules.locate(actor)));
            nearness * rules.hooks().priority(*viewer, rules.view(actor, world.tick))
        };
        let header = out.measure(receipt.first_piece(world.tick, lineup, verdicts));
        let updates = (ticks / u64::from(*ticks_per_update)).max(1);
        let is_hopeful = Schedule { plan, lineup, budget, share: &share }.choose(header, updates);

        // The pieces say this, so it comes before them. It never passes what they build on.
        lineup.baselines.oldest = lineup.baselines.oldest.max(plan.needed_from);
        let piece = receipt.first_piece(world.tick, lineup, verdicts);
        let contents = lineup.baselines.in_flight.empty_contents();
        UpdateWriter {
            plan,
            lineup,
            budget,
            writer: &mut self.writer,
            out,
            piece,
            contents,
            sibling: None,
            counted: Vec::new(),
        }
        .run(header, is_hopeful);
        job.feed.drop_delivered_verdicts();
    }
}
