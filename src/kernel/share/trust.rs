//! Who may sign: adding and revoking keys.

use crate::kernel::{Draft, Refusal};
use crate::model::{AgentId, CommitMessage, Op, PublicKey, Role, TrustedKey};

pub fn add(draft: &mut Draft, key: &PublicKey, role: Role, name: &AgentId) -> Result<(), Refusal> {
    draft.require_owner("trust a key")?;
    let trust = &mut draft.state.trust;
    if trust
        .active()
        .any(|trusted| trusted.key == *key && trusted.role == role)
    {
        return Ok(());
    }
    if trust.keys.len() >= MAX_KEYS {
        return Err(Refusal::LimitExceeded {
            problem: format!("a store lists at most {MAX_KEYS} keys"),
        });
    }
    trust.keys.retain(|trusted| trusted.key != *key);
    trust.keys.push(TrustedKey {
        name: name.clone(),
        role,
        key: key.clone(),
        added_at: draft.now,
        revoked_at: None,
    });
    finish(
        draft,
        CommitMessage::new(Op::Trust, format!("trust {name} as {role}")),
    )
}

const MAX_KEYS: usize = 10_000;

pub fn revoke(draft: &mut Draft, key: &PublicKey) -> Result<(), Refusal> {
    draft.require_owner("revoke a key")?;
    let found = draft
        .state
        .trust
        .keys
        .iter_mut()
        .find(|trusted| trusted.key == *key);
    let trusted = found.ok_or_else(|| Refusal::NotFound {
        kind: crate::model::Noun::Key,
        id: key.to_string(),
    })?;
    if trusted.revoked_at.is_some() {
        return Ok(());
    }
    trusted.revoked_at = Some(draft.now);
    let message = CommitMessage::new(
        Op::Revoke,
        format!("revoke the {} key {}", trusted.role, trusted.name),
    );
    finish(draft, message)
}

fn finish(draft: &mut Draft, message: CommitMessage) -> Result<(), Refusal> {
    if !draft
        .state
        .trust
        .active()
        .any(|trusted| trusted.role == Role::Owner)
    {
        return Err(Refusal::LastOwner {});
    }
    (draft.edits.trust, draft.edits.message) = (true, message);
    Ok(())
}
