//! One caller's access to one store, and the transaction that every write goes through.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Error, Result, caller};
use crate::kernel::{self, Board, Caller, Draft, GoalState, Refusal, Tx};
use crate::model::*;
use crate::store::{Lock, Repo, Snapshot, Store, StoreError};
use crate::sys::Env;
use crate::view::View;
use crate::workspace::{self, Workspace};

/// Under the lock a race is lost only to something other than loopx, so few tries are needed.
const MAX_ATTEMPTS: usize = 50;

/// The way by which a request came in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Door {
    /// From the caller's own shell, and so inside whatever sandbox that has.
    #[default]
    Cli,
    Runner,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub door: Door,
    pub goal: Option<GoalId>,
    pub agent: Option<AgentId>,
    pub as_owner: bool,
    pub dry_run: bool,
    pub idempotency: Option<Idempotency>,
    pub capabilities: Vec<Capability>,
}

#[derive(Clone, Debug)]
pub struct Idempotency {
    /// The key with the command that it was given to, since scripts reuse one key for the steps of a turn.
    pub key: String,
    /// Of the command's arguments.
    pub request: Digest,
}

/// A todo as the caller names it: by id, by turn, or not at all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    pub todo: Option<Prefix<TodoId>>,
    pub turn: Option<Prefix<TurnId>>,
}

pub struct Context {
    pub store: Store,
    pub caller: Caller,
    pub options: Options,
}

/// The result of a write, with the state after it.
pub struct Written<T> {
    pub value: T,
    /// The commit that holds the result. None when there was nothing to change, and in a dry run.
    pub commit: Option<Oid>,
    /// The result is an earlier call's, found by its idempotency key.
    pub replayed: bool,
    pub snapshot: Snapshot,
}

impl Context {
    pub fn open(env: Arc<Env>, options: Options) -> Result<Self> {
        let store = Store::new(Repo::discover(env.clone(), &env.cwd)?);
        let (agent, is_owner) = (caller::name(&env, &options)?, caller::is_owner(&env, &options));
        let caller = Caller {
            agent,
            is_owner,
            is_runner: options.door == Door::Runner,
            place: workspace::place(&store.repo),
            capabilities: options.capabilities.clone(),
        };
        Ok(Self { store, caller, options })
    }

    /// The same caller, for a further step that must not share this one's idempotency key.
    pub fn step(&self, name: &str) -> Self {
        let idempotency =
            self.options.idempotency.clone().map(|first| Idempotency { key: format!("{} {name}", first.key), ..first });
        Self {
            store: Store::new(self.store.repo.clone()),
            caller: self.caller.clone(),
            options: Options { idempotency, ..self.options.clone() },
        }
    }

    pub fn env(&self) -> &Env {
        &self.store.repo.env
    }

    pub fn now(&self) -> Time {
        self.env().now()
    }

    pub fn workspace(&self) -> Result<Workspace<'_>> {
        Ok(Workspace::of(&self.store.repo)?)
    }

    pub fn read(&self) -> Result<Snapshot> {
        let mut snapshot = self.store.read(self.now())?;
        let claims =
            snapshot.state.goals.iter_mut().flat_map(|goal| &mut goal.todos).filter_map(|todo| todo.claim.as_mut());
        for claim in claims.filter(|claim| claim.hosted && claim.place.clone == self.caller.place.clone) {
            claim.orphaned = !self.store.local.has_runner(&claim.place.worktree);
        }
        Ok(snapshot)
    }

    pub fn view<'a>(&'a self, snapshot: &'a Snapshot) -> View<'a> {
        View::new(&self.store, snapshot, &self.caller, self.now())
    }

    pub fn board<'a>(&'a self, snapshot: &'a Snapshot, goal: &'a GoalState) -> Board<'a> {
        Board::new(&snapshot.state, goal, &self.caller, self.now())
    }

    pub fn goal<'a>(&self, snapshot: &'a Snapshot) -> Result<&'a GoalState> {
        Ok(snapshot.state.pick_goal(self.options.goal.as_ref())?)
    }

    /// The goal of the todo given, else the default one.
    pub fn goal_of<'a>(&self, snapshot: &'a Snapshot, todo: Option<Prefix<TodoId>>) -> Result<&'a GoalState> {
        todo.map_or_else(
            || self.goal(snapshot),
            |todo| Ok(snapshot.state.find_todo(self.options.goal.as_ref(), todo)?.0),
        )
    }

    /// The todo named, else that of the caller's claim.
    pub fn todo<'a>(&'a self, snapshot: &'a Snapshot, target: Target) -> Result<(&'a GoalState, &'a Todo)> {
        let named = self.options.goal.as_ref();
        let Some(prefix) = target.todo else {
            let (goal, id) = kernel::turn::implied(&snapshot.state, named, &self.caller, self.now(), target.turn)?;
            return Ok((goal, goal.todo(id)?));
        };
        Ok(snapshot.state.find_todo(named, prefix)?)
    }

    pub fn draft(&self, state: kernel::State) -> Draft {
        Draft::new(state, self.caller.clone(), self.now(), self.env().random())
    }

    /// As `write`, for a transition within the goal that `observe` names.
    pub(super) fn write_in<Seen, T: Serialize + DeserializeOwned>(
        &self,
        observe: impl FnOnce(&Snapshot) -> Result<(GoalId, Seen)>,
        decide: impl Fn(&mut Tx, &Seen) -> std::result::Result<T, Refusal>,
    ) -> Result<Written<T>> {
        self.write(observe, |draft, (goal, seen)| decide(&mut draft.within(goal)?, seen))
    }

    /// Observes once, outside the lock. Then decides and commits; after a lost race it decides again.
    pub(super) fn write<Seen, T: Serialize + DeserializeOwned>(
        &self,
        observe: impl FnOnce(&Snapshot) -> Result<Seen>,
        decide: impl Fn(&mut Draft, &Seen) -> std::result::Result<T, Refusal>,
    ) -> Result<Written<T>> {
        let snapshot = self.read()?;
        if let Some((value, commit)) = self.replay(&snapshot)? {
            return Ok(Written { value, commit, replayed: true, snapshot });
        }
        let seen = observe(&snapshot)?;
        let mut unused = Some(snapshot);
        for _ in 0..MAX_ATTEMPTS {
            let lock = if self.options.dry_run { None } else { Some(self.store.lock()?) };
            let snapshot = match unused.take() {
                Some(snapshot) if self.store.is_current(&snapshot.version)? => snapshot,
                _ => self.read()?,
            };
            if let Some((value, commit)) = self.replay(&snapshot)? {
                return Ok(Written { value, commit, replayed: true, snapshot });
            }
            if let Some(written) = self.attempt(lock, snapshot, |draft| decide(draft, &seen))? {
                return Ok(written);
            }
            tracing::debug!("the ref moved; deciding again");
        }
        Err(StoreError::Busy("something other than loopx keeps moving the state ref".to_owned()).into())
    }

    /// None if the race was lost. With no lock it is a dry run.
    fn attempt<T: Serialize>(
        &self,
        lock: Option<Lock>,
        Snapshot { mut version, state }: Snapshot,
        decide: impl FnOnce(&mut Draft) -> std::result::Result<T, Refusal>,
    ) -> Result<Option<Written<T>>> {
        let trust = state.trust.clone();
        let mut draft = self.draft(state);
        let decided = match decide(&mut draft) {
            Err(refusal) if !draft.edits.on_record => return Err(refusal.into()),
            decided => decided,
        };
        let mut commit = None;
        if let Some(mut lock) = lock.filter(|_| !draft.edits.is_empty()) {
            decided.iter().for_each(|value| self.keep_result(&mut draft, value));
            if let Some(proposal) = self.store.propose(&version, &trust, &draft)? {
                draft.edits.commands.iter().try_for_each(|digest| self.store.local.own_command(digest))?;
                let sealed;
                if proposal.signer.is_slow() {
                    // Agents must not wait while a person looks for a token.
                    drop(lock);
                    sealed = self.store.seal(proposal)?;
                    lock = self.store.lock()?;
                } else {
                    sealed = self.store.seal(proposal)?;
                }
                if !self.store.publish(lock, &sealed)? {
                    return Ok(None);
                }
                (commit, version) = (Some(sealed.version.commit.clone()), sealed.version);
            }
        } else {
            version.rehearsed = draft.edits.additions;
        }
        match decided {
            Ok(value) => {
                Ok(Some(Written { value, commit, replayed: false, snapshot: Snapshot { version, state: draft.state } }))
            }
            Err(refusal) => Err(Error::Refused { refusal: Box::new(refusal), commit }),
        }
    }

    fn key(&self) -> Option<(KeyId, &Digest)> {
        let Idempotency { key, request } = self.options.idempotency.as_ref()?;
        Some((KeyId::from_bits(Digest::of_fields([&*self.caller.agent, key]).bits()), request))
    }

    /// Transitions outside a goal need no record: repeating one changes nothing.
    fn keep_result(&self, draft: &mut Draft, value: &impl Serialize) {
        if let (Some((id, request)), Some(goal), Ok(result)) =
            (self.key(), draft.edits.story.goal_id.clone(), serde_json::to_value(value))
        {
            draft.edits.additions.push((goal, KeptResult { id, request: request.clone(), result }.into()));
            draft.edits.story.key = Some(id);
        }
    }

    /// The first result under this call's idempotency key, and its commit.
    fn replay<T: DeserializeOwned>(&self, snapshot: &Snapshot) -> Result<Option<(T, Option<Oid>)>> {
        let Some((id, request)) = self.key() else { return Ok(None) };
        for goal in snapshot.state.goals_within(self.options.goal.as_ref()).unwrap_or_default() {
            if let Some(kept) =
                self.store.find_record::<KeptResult>(&snapshot.version, &goal.goal.id, Link::new(Shelf::Keys, id))?
            {
                let value = serde_json::from_value(kept.result)
                    .ok()
                    .filter(|_| kept.request == *request)
                    .ok_or(Error::KeyReused)?;
                let mut log = self.store.repo.log(&snapshot.version.commit);
                let commit = log
                    .find(|commit| commit.as_ref().map_or(true, |commit| commit.story.key == Some(id)))
                    .transpose()?;
                return Ok(Some((value, commit.map(|commit| commit.id))));
            }
        }
        Ok(None)
    }
}
