//! Idempotency keys: a call that is repeated under its key gets its first outcome back.
//!
//! The outcome is stored in the commit that made it, with a digest of the request. The same key
//! with another request is refused.

use serde_json::Value;

use crate::kernel::Draft;
use crate::model::{Digest, Id, KeptResult, KeyId, Link, Oid, RecordKind};
use crate::ops::write::{Transition, Written};
use crate::ops::{Context, Error, Result};
use crate::store::Snapshot;

/// The key under which a caller makes a call.
#[derive(Clone, Debug)]
pub struct Idempotency {
    /// The caller's key with the name of the command, since scripts use one key for all the steps
    /// of a turn.
    pub key: String,
    pub same_call: SameCall,
}

/// What makes a call under a used key the same call, and not a conflict.
#[derive(Clone, Debug)]
pub enum SameCall {
    /// The request is the same.
    ByRequest {
        /// The digest that release 0.1.0 stored for this call. It is accepted, and never written.
        released_digest: Option<Digest>,
    },
    /// The key is enough, because it was made from all that matters about the call.
    ByKey,
}

impl Idempotency {
    /// The digest to store for this call.
    fn digest(&self, ctx: &Context, transition: &impl Transition) -> Digest {
        match &self.same_call {
            SameCall::ByRequest { .. } => request_digest(ctx, transition),
            SameCall::ByKey => Digest::of(self.key.as_bytes()),
        }
    }

    /// Whether a stored digest is this call's.
    fn matches(&self, ctx: &Context, transition: &impl Transition, stored: &Digest) -> bool {
        if let SameCall::ByRequest { released_digest } = &self.same_call
            && released_digest.as_ref() == Some(stored)
        {
            return true;
        }
        self.digest(ctx, transition) == *stored
    }
}

/// What an earlier call under the same key did.
pub(super) struct EarlierCall<T> {
    outcome: T,
    commit: Option<Oid>,
}

impl<T> EarlierCall<T> {
    pub fn into_written(self, snapshot: Snapshot) -> Written<T> {
        Written {
            replayed: true,
            ..Written::new(self.outcome, self.commit, snapshot)
        }
    }
}

/// Adds the outcome to the draft, if the call has a key. A transition outside a goal needs no
/// record, because repeating one changes nothing.
pub(super) fn keep<T: Transition>(
    ctx: &Context,
    transition: &T,
    outcome: &T::Outcome,
    draft: &mut Draft,
) {
    let Some(idempotency) = &ctx.options.idempotency else {
        return;
    };
    let Some(goal) = draft.edits.message.goal_id.clone() else {
        return;
    };
    let kept = KeptResult {
        id: key_id(ctx, idempotency),
        request: idempotency.digest(ctx, transition),
        result: to_json(outcome),
    };
    draft.edits.message.key = Some(kept.id);
    draft.edits.additions.push((goal, kept.into()));
}

/// Finds the earlier call under this call's key. Fails if that was another request.
pub(super) fn find<T: Transition>(
    ctx: &Context,
    transition: &T,
    snapshot: &Snapshot,
) -> Result<Option<EarlierCall<T::Outcome>>> {
    let Some(idempotency) = &ctx.options.idempotency else {
        return Ok(None);
    };
    let id = key_id(ctx, idempotency);
    let Some(kept) = kept_result(ctx, snapshot, id)? else {
        return Ok(None);
    };
    if !idempotency.matches(ctx, transition, &kept.request) {
        return Err(Error::KeyReused);
    }
    let outcome = serde_json::from_value(kept.result).map_err(|_| Error::KeyReused)?;
    let commit = commit_with_key(ctx, snapshot, id)?;
    Ok(Some(EarlierCall { outcome, commit }))
}

/// Each agent has keys of its own.
fn key_id(ctx: &Context, idempotency: &Idempotency) -> KeyId {
    let digest = Digest::of_fields([&*ctx.caller.agent, &idempotency.key]);
    KeyId::from_bits(digest.bits())
}

fn kept_result(ctx: &Context, snapshot: &Snapshot, id: KeyId) -> Result<Option<KeptResult>> {
    let link = Link::new(RecordKind::Keys, id);
    let goals = snapshot.state.goals_within(ctx.options.goal.as_ref());
    for goal in goals.unwrap_or_default() {
        let kept = ctx
            .store
            .find_record(&snapshot.version, &goal.goal.id, link)?;
        if kept.is_some() {
            return Ok(kept);
        }
    }
    Ok(None)
}

fn commit_with_key(ctx: &Context, snapshot: &Snapshot, id: KeyId) -> Result<Option<Oid>> {
    for commit in ctx.store.repo.log(&snapshot.version.commit) {
        let commit = commit?;
        if commit.message.key == Some(id) {
            return Ok(Some(commit.id));
        }
    }
    Ok(None)
}

/// The digest of a transition's op, of the fields that were given, and of the capabilities that the
/// caller says it has. Those decide which todo a claim gets.
fn request_digest(ctx: &Context, transition: &impl Transition) -> Digest {
    let fields = given_fields(to_json(transition));
    let capabilities = to_json(&ctx.options.capabilities);
    Digest::of(format!("{} {fields} {capabilities}", transition.op()).as_bytes())
}

fn to_json(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).expect("requests and outcomes are plain data with string keys")
}

/// Sorts the fields, and drops those that are null. A release can then add an option to a request,
/// and a retry across the upgrade still has the same digest.
///
/// `false` and an empty list stay, as they can mean "turn off" and "remove all". So a flag or a
/// list that is added to a request later must skip itself when it is not given.
fn given_fields(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(given_fields).collect(),
        Value::Object(mut fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.sort_keys();
            for field in fields.values_mut() {
                *field = given_fields(field.take());
            }
            Value::Object(fields)
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::given_fields;

    #[test]
    fn an_option_that_was_not_given_is_no_part_of_a_request() {
        let before = json!({"todos": [{"text": "a", "after": []}], "ttl": 5});
        let after =
            json!({"ttl": 5, "new": null, "todos": [{"after": [], "on": null, "text": "a"}]});
        assert_eq!(
            given_fields(before).to_string(),
            given_fields(after).to_string()
        );
    }

    #[test]
    fn turning_a_setting_off_differs_from_leaving_it() {
        assert_ne!(
            given_fields(json!({"allow_relay": false})),
            given_fields(json!({"allow_relay": null}))
        );
    }

    #[test]
    fn removing_a_list_differs_from_leaving_it() {
        assert_ne!(
            given_fields(json!({"scope": []})),
            given_fields(json!({"scope": null}))
        );
    }
}
