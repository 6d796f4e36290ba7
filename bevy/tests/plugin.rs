//! The plugin in headless apps, in every mode.

#![allow(clippy::unit_arg, reason = "a short edit reads best on one line")]

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemOnce;
use bevy_state::prelude::*;
use bevy_time::TimeUpdateStrategy;
use precast::peer::PeerConfig;
use precast::prelude::*;
use precast::transport::{Link, Memory};
use precast::{Disconnect, Mesh, MeshGame, Spawn};
use precast_bevy::*;

#[derive(Clone, Copy)]
struct Wizards {
    mana: AttributeId,
    state: TagId,
    stunned: TagId,
    blink: AbilityId,
}

#[derive(Component, Debug, PartialEq)]
struct Toast(Refusal);

impl Game for Wizards {
    type Input = f32;
    type Body = f32;
    type View<'v> = World;

    fn step(&self, cx: &mut Cx<Self>) {
        *cx.body_mut() += cx.input().clamp(-1.0, 1.0);
    }
}

impl MeshGame for Wizards {
    fn avatar(&self, _: PlayerId) -> Spawn<f32> {
        Spawn::default().grant(self.blink)
    }
}

fn rules() -> Rules<Wizards> {
    let mut rules = Rules::builder(TickRate::hz(60));
    let mana = rules.attribute("Mana", Attribute::new(100.0));
    let [state, stunned] = ["State", "State.Stunned"].map(|name| rules.tag(name));
    let whoosh = rules.cue("Whoosh");
    let blink = AbilityDef::instant(move |cx: &mut Cx<Wizards>, ()| {
        cx.cue(whoosh);
        cx.on_reject(|world, why| _ = world.spawn(Toast(*why)));
        Ok(())
    });
    let blink = rules.ability("Blink", blink.cost(mana, 30.0).blocked_by(stunned));
    rules.build(Wizards { mana, state, stunned, blink }).unwrap()
}

/// What the game's own systems and observers saw.
#[derive(Resource, Default)]
struct Seen {
    verdicts: Vec<bool>,
    cues: Vec<Option<Entity>>,
    callbacks: Vec<bool>,
    cancelled: usize,
    changes: [usize; 3],
    endings: Vec<Disconnect>,
}

fn seat(event: On<FromServer>, mut session: ResMut<Session<Wizards>>, mut seen: ResMut<Seen>) {
    match (&event.0, session.server_mut()) {
        (ServerEvent::Joined(player), Some(server)) => {
            _ = server.spawn(server.rules().game().avatar(*player).controlled_by(*player))
        }
        (ServerEvent::Disconnected(_, why), _) => seen.endings.push(why.clone()),
        _ => {}
    }
}

fn watch(
    mut seen: ResMut<Seen>,
    mut verdicts: MessageReader<Settled>,
    bodies: Query<(), Changed<Body<Wizards>>>,
    attributes: Query<(), Changed<Attributes>>,
    tags: Query<(), Changed<Tags>>,
) {
    seen.verdicts.extend(verdicts.read().map(|settled| settled.verdict.is_confirmed()));
    let counts = [bodies.count(), attributes.count(), tags.count()];
    seen.changes = std::array::from_fn(|kind| seen.changes[kind] + counts[kind]);
}

fn app(session: Session<Wizards>) -> App {
    let mut app = App::new();
    app.add_plugins(PrecastPlugin::<Wizards>::default())
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60))
        .insert_resource(session)
        .init_resource::<Seen>()
        .add_observer(seat)
        .add_observer(|played: On<CuePlayed>, mut seen: ResMut<Seen>| seen.cues.push(played.entity))
        .add_observer(|_: On<CueCancelled>, mut seen: ResMut<Seen>| seen.cancelled += 1)
        .add_systems(Last, watch);
    app
}

fn wires() -> [Wire; 2] {
    let (near, far) = (Memory::new(), Memory::new());
    near.connect(&far);
    [Wire::new(far), Wire::simulated(near, Link::ping(200), 1)]
}

fn server() -> Server<Wizards> {
    Server::new(rules(), ServerConfig::default())
}

/// The first is `authority`, and the second a client that has joined it.
fn joined(authority: impl FnOnce(Wire) -> Session<Wizards>) -> [App; 2] {
    let [far, near] = wires();
    let mut apps = [authority(far), Session::join(Client::new(rules(), ClientConfig::default()), near)].map(app);
    run(&mut apps, 90);
    apps
}

fn run(apps: &mut [App], frames: u32) {
    for _ in 0..frames {
        apps.iter_mut().for_each(App::update);
    }
}

fn state(app: &App) -> SessionState {
    *app.world().resource::<State<SessionState>>().get()
}

fn mine(app: &mut App) -> (Entity, ActorId, f32) {
    let mut query = app.world_mut().query_filtered::<(Entity, &Actor, &Attributes), With<Controlled>>();
    let (entity, actor, attributes) = query.single(app.world()).unwrap();
    (entity, actor.id(), attributes.get(rules().game().mana))
}

fn count_actors(app: &mut App) -> usize {
    app.world_mut().query::<&Actor>().iter(app.world()).len()
}

/// Presses as a system in `Update` would, and runs the rest of that frame.
fn blink(app: &mut App) -> Result<PredictionKey, Refusal> {
    let press = |mut abilities: Abilities<Wizards>| {
        let key = abilities.activate(rules().game().blink, ())?;
        abilities.on_confirm(key, |world| world.resource_mut::<Seen>().callbacks.push(true));
        abilities.on_reject(key, |world, _| world.resource_mut::<Seen>().callbacks.push(false));
        Ok::<_, Refusal>(key)
    };
    let pressed = app.world_mut().run_system_once(press).unwrap();
    app.world_mut().run_schedule(PostUpdate);
    pressed
}

#[test]
fn in_bevy_a_press_shows_on_its_frame_and_a_rejection_undoes_it_and_reaches_the_world() {
    let mut apps = joined(|wire| Session::dedicated(server(), wire));
    let Wizards { stunned, state, .. } = *rules().game();
    blink(&mut apps[1]).unwrap();
    let (entity, actor, mana) = mine(&mut apps[1]);
    assert_eq!((mana, &apps[1].world().resource::<Seen>().cues[..]), (70.0, &[Some(entity)][..]));
    run(&mut apps, 30);

    let mut session = apps[0].world_mut().resource_mut::<Session<Wizards>>();
    session.server_mut().unwrap().edit(actor, |cx| Ok(cx.add_tag(actor, stunned))).unwrap();
    blink(&mut apps[1]).unwrap();
    assert_eq!(mine(&mut apps[1]).2, 40.0);
    run(&mut apps, 30);

    assert_eq!(mine(&mut apps[1]).2, 70.0);
    let world = apps[1].world_mut();
    assert_eq!(world.query::<&Toast>().single(world).unwrap(), &Toast(Refusal::Blocked(stunned)));
    assert_eq!(world.resource::<Seen>().callbacks, [true, false]);
    assert!(world.get::<Tags>(entity).unwrap().has(state));
    assert_eq!((&world.resource::<Seen>().verdicts[..], world.resource::<Seen>().cancelled), (&[true, false][..], 1));
    assert_eq!((count_actors(&mut apps[0]), blink(&mut apps[0])), (1, Err(Refusal::NotPredicting)));
}

#[test]
fn in_bevy_a_component_counts_as_changed_only_when_its_value_has() {
    let mut apps = joined(|wire| Session::dedicated(server(), wire));
    apps[1].insert_resource(Seen::default());
    run(&mut apps, 30);
    assert_eq!(apps[1].world().resource::<Seen>().changes, [0, 0, 0]);

    blink(&mut apps[1]).unwrap();
    apps[1].insert_resource(PlayerInput::<Wizards>(1.0));
    run(&mut apps, 30);
    let [bodies, attributes, tags] = apps[1].world().resource::<Seen>().changes;
    assert!(bodies > 25 && (attributes, tags) == (1, 0), "{bodies} {attributes} {tags}");
}

#[test]
fn in_bevy_an_observer_of_an_entity_that_comes_or_goes_can_read_the_session() {
    #[derive(Resource, Default)]
    struct Census(Vec<usize>);

    fn count<E: EntityEvent>(_: On<E, Actor>, session: Res<Session<Wizards>>, mut census: ResMut<Census>) {
        census.0.push(session.client().unwrap().scene().count());
    }

    let mut apps = joined(|wire| Session::dedicated(server(), wire));
    apps[1].init_resource::<Census>().add_observer(count::<Add>).add_observer(count::<Remove>);
    let id = apps[0].world_mut().resource_mut::<Session<Wizards>>().server_mut().unwrap().spawn(Spawn::default());
    run(&mut apps, 30);
    apps[0].world_mut().resource_mut::<Session<Wizards>>().server_mut().unwrap().despawn(id);
    run(&mut apps, 30);
    assert_eq!(apps[1].world().resource::<Census>().0, [2, 1]);
}

#[test]
fn in_bevy_the_callbacks_of_pending_keys_have_run_when_a_closed_session_has_ended() {
    let mut apps = joined(|wire| Session::dedicated(server(), wire));
    blink(&mut apps[1]).unwrap();
    apps[1].world_mut().resource_mut::<Session<Wizards>>().close();
    run(&mut apps, 1);
    assert_eq!(
        (state(&apps[1]), &apps[1].world().resource::<Seen>().callbacks[..]),
        (SessionState::Ended, &[false][..])
    );
}

#[test]
fn in_bevy_a_listen_server_and_a_mesh_play_through_the_same_systems() {
    let [far, near] = wires();
    let founder = Session::among_peers(Mesh::found(rules(), PlayerId::new(1), PeerConfig::default()), far);
    let mut peers =
        [founder, Session::among_peers(Mesh::join(rules(), PlayerId::new(2), PeerConfig::default()), near)].map(app);
    run(&mut peers, 150);
    assert_eq!(peers[1].world().resource::<Session<Wizards>>().mesh().map(Mesh::player), Some(PlayerId::new(2)));
    assert!(peers[0].world_mut().resource_mut::<Session<Wizards>>().mesh_mut().is_some());

    for mut apps in [joined(|wire| Session::listen(server(), ClientConfig::default(), wire)), peers] {
        apps.iter_mut().for_each(|app| _ = blink(app).unwrap());
        run(&mut apps, 150);
        for app in &mut apps {
            assert_eq!((state(app), count_actors(app), mine(app).2), (SessionState::Playing, 2, 70.0));
            let seen = app.world().resource::<Seen>();
            assert_eq!((&seen.verdicts[..], seen.cues.len()), (&[true][..], 2));
        }
    }
}

#[test]
fn in_bevy_the_state_follows_the_session_and_an_exit_says_goodbye() {
    let [_silent, near] = wires();
    let mut lonely = [app(Session::join(Client::new(rules(), ClientConfig::default()), near))];
    run(&mut lonely, 2);
    assert_eq!(state(&lonely[0]), SessionState::Joining);

    let mut apps = joined(|wire| Session::dedicated(server(), wire));
    apps[1].world_mut().write_message(AppExit::Success);
    run(&mut apps, 3);
    assert_eq!(apps[0].world().resource::<Seen>().endings, [Disconnect::Left]);

    let mut apps = joined(|wire| Session::listen(server(), ClientConfig::default(), wire));
    apps[0].world_mut().remove_resource::<Session<Wizards>>().unwrap().close();
    run(&mut apps, 20);
    assert_eq!(
        apps.each_mut().map(|app| (state(app), count_actors(app))),
        [(SessionState::Idle, 0), (SessionState::Ended, 2)]
    );
}
