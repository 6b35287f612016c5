//! Joining two histories: fields merge three ways, and on a true conflict the published side wins.

use std::collections::HashSet;

use serde_yaml::{Mapping, Value};

use crate::kernel::turn::lease;
use crate::kernel::{GoalState, Refusal, Tx, turn};
use crate::model::{
    About, Claim, Conflict, Id, Invalid, Receipt, ReceiptKind, ResultKind, Status, Text, Time,
    Todo, TodoId, Trust, listed,
};

/// A todo's fields that move together: half of one side's turn and half of the other's would be neither.
const STANDING: [&str; 7] = [
    "status",
    "claim",
    "reason",
    "closed_at",
    "replaced_by",
    "strikes",
    "last_check",
];
/// Lists that are sets, where both sides' additions and removals count.
const SETS: [&str; 6] = ["after", "turns", "evidence", "notes", "worked_by", "strays"];
/// Schedules that loopx works out. Either side's will do, and no person need hear of it.
const DERIVED: [&str; 5] = [
    "not_before",
    "last_success",
    "last_failure",
    "monitor",
    "resume_when",
];

/// One file on both sides, and in each of their nearest common ancestors.
pub struct Sides<'a> {
    pub bases: &'a [Value],
    pub ours: &'a Value,
    /// The published side.
    pub theirs: &'a Value,
}

/// A value that lost.
#[derive(Debug, PartialEq)]
pub struct Clash {
    pub field: String,
    pub kept: String,
    pub lost: String,
}

#[derive(Debug, Default)]
pub struct Merged {
    pub value: Value,
    pub clashes: Vec<Clash>,
    /// Open turns that the merge ends.
    pub dropped: Vec<Claim>,
}

#[derive(Clone, Copy, PartialEq)]
enum Winner {
    Ours,
    Theirs,
    /// Both changed it.
    Neither,
}

impl Sides<'_> {
    /// A side has not changed a part if some ancestor has it so. With several ancestors both may look unchanged.
    fn winner<T: PartialEq>(&self, part: impl Fn(&Value) -> T) -> Winner {
        let (ours, theirs) = (part(self.ours), part(self.theirs));
        let is_old = |side: &T| self.bases.iter().any(|base| part(base) == *side);
        match (is_old(&ours), is_old(&theirs)) {
            _ if ours == theirs => Winner::Theirs,
            (true, false) => Winner::Theirs,
            (false, true) => Winner::Ours,
            _ => Winner::Neither,
        }
    }

    fn keys(&self) -> Vec<&str> {
        let mut keys: Vec<&str> = vec![];
        for key in [self.theirs, self.ours]
            .into_iter()
            .filter_map(Value::as_mapping)
            .flat_map(Mapping::keys)
            .filter_map(Value::as_str)
        {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys
    }

    fn set(&self, key: &str) -> Vec<Value> {
        let items = |side: &Value| side[key].as_sequence().cloned().unwrap_or_default();
        let (ours, theirs, old) = (
            items(self.ours),
            items(self.theirs),
            self.bases.iter().map(items).collect::<Vec<_>>(),
        );
        let was_there =
            |item: &Value| !old.is_empty() && old.iter().all(|base| base.contains(item));
        let kept = theirs
            .iter()
            .filter(|item| ours.contains(item) || !was_there(item));
        kept.chain(
            ours.iter()
                .filter(|item| !theirs.contains(item) && !was_there(item)),
        )
        .cloned()
        .collect()
    }

    /// Field by field. `special` merges the fields that it knows.
    fn fields(&self, mut special: impl FnMut(&str) -> Option<Value>) -> Merged {
        let (mut fields, mut clashes) = (Mapping::new(), vec![]);
        for key in self.keys() {
            let value = special(key).unwrap_or_else(|| {
                let winner = self.winner(|side| side[key].clone());
                if winner == Winner::Neither && !DERIVED.contains(&key) {
                    clashes.push(Clash {
                        field: key.to_owned(),
                        kept: show(&self.theirs[key]),
                        lost: show(&self.ours[key]),
                    });
                }
                if winner == Winner::Ours {
                    &self.ours[key]
                } else {
                    &self.theirs[key]
                }
                .clone()
            });
            if !value.is_null() && value.as_sequence().is_none_or(|items| !items.is_empty()) {
                fields.insert(key.into(), value);
            }
        }
        Merged {
            value: fields.into(),
            clashes,
            ..Merged::default()
        }
    }
}

fn show(value: &Value) -> String {
    match value {
        Value::Null => "the default".to_owned(),
        Value::String(text) => text.clone(),
        other => serde_json::to_string(other).unwrap_or_default(),
    }
}

/// `goal.yaml` or `loopx.yaml`, when owners changed it on both sides.
pub fn settings(sides: &Sides) -> Merged {
    // Limits are set one by one, so they merge one by one.
    let bases: Vec<Value> = sides
        .bases
        .iter()
        .map(|base| base["quota"].clone())
        .collect();
    let quota = Sides {
        bases: &bases,
        ours: &sides.ours["quota"],
        theirs: &sides.theirs["quota"],
    }
    .fields(|_| None);
    let mut merged = sides.fields(|key| (key == "quota").then(|| quota.value.clone()));
    let named = |clash: Clash| Clash {
        field: format!("quota.{}", clash.field),
        ..clash
    };
    merged.clashes.extend(quota.clashes.into_iter().map(named));
    merged
}

/// Both sides' keys. A revocation holds, and of two roles for one key the lesser.
pub fn trust(ours: &Trust, theirs: &Trust) -> Trust {
    let mut keys = theirs.keys.clone();
    for own in &ours.keys {
        match keys.iter_mut().find(|key| key.key == own.key) {
            Some(key) => {
                (key.revoked_at, key.role) =
                    (key.revoked_at.or(own.revoked_at), key.role.min(own.role))
            }
            None => keys.push(own.clone()),
        }
    }
    Trust { keys }
}

pub fn todo(sides: &Sides, now: Time) -> Result<Merged, Invalid> {
    let typed = |side: &Value| {
        serde_yaml::from_value::<Todo>(side.clone()).map_err(|error| Invalid(error.to_string()))
    };
    let (ours, theirs) = (typed(sides.ours)?, typed(sides.theirs)?);
    // A renewal is no change of hands, so it conflicts with nothing.
    let hands = |side: &Value| {
        (
            side["status"].clone(),
            side["claim"]["turn"].clone(),
            side["claim"]["agent"].clone(),
            side["closed_at"].clone(),
        )
    };
    let renewed_at = |todo: &Todo| todo.state.claim.as_ref().map(|claim| claim.renewed_at);
    let by_hands = sides.winner(hands);
    let is_held = theirs
        .state
        .claim
        .as_ref()
        .is_some_and(|claim| claim.expires_at > now);
    let ours_wins = match by_hands {
        _ if hands(sides.ours) == hands(sides.theirs) => {
            renewed_at(&ours) > renewed_at(&theirs)
                || sides.winner(|side| STANDING.map(|key| side[key].clone())) == Winner::Ours
        }
        // Closed work stays closed, unless the published side has closed it too, or is at work on it.
        Winner::Neither => ours.is_closed() && !theirs.is_closed() && !is_held,
        winner => winner == Winner::Ours,
    };
    let (side, winner, loser) = if ours_wins {
        (sides.ours, &ours, &theirs)
    } else {
        (sides.theirs, &theirs, &ours)
    };
    let mut merged = sides.fields(|key| {
        let mut items = SETS.contains(&key).then(|| sides.set(key));
        if let Some(items) = items.as_mut().filter(|_| key == "worked_by") {
            items.sort_by_key(|agent| {
                agent.as_str() == winner.state.worked_by.last().map(|agent| &**agent)
            });
        }
        items
            .map(Value::Sequence)
            .or_else(|| STANDING.contains(&key).then(|| side[key].clone()))
    });
    if by_hands == Winner::Neither {
        merged.clashes.push(Clash {
            field: "status".to_owned(),
            kept: standing(winner),
            lost: standing(loser),
        });
    }
    let kept_turn = winner.state.claim.as_ref().map(|claim| claim.turn);
    merged.dropped.extend(
        loser
            .state
            .claim
            .as_deref()
            .filter(|claim| by_hands == Winner::Neither && Some(claim.turn) != kept_turn)
            .cloned(),
    );
    Ok(merged)
}

fn standing(todo: &Todo) -> String {
    match (&todo.state.claim, todo.state.worked_by.last()) {
        (Some(claim), _) => format!("claimed by {}", claim.agent),
        (None, Some(agent)) if todo.state.status == Status::Done => format!("done by {agent}"),
        _ => todo.state.status.to_string(),
    }
}

/// Puts what a merge set aside on record. The loser of a claim keeps its charge.
pub fn record(tx: &mut Tx, todo: Option<TodoId>, merged: &Merged) -> Result<(), Refusal> {
    merged
        .clashes
        .iter()
        .for_each(|clash| add_clash(tx, todo, clash));
    for (id, claim) in todo
        .into_iter()
        .flat_map(|id| merged.dropped.iter().map(move |claim| (id, claim)))
    {
        let is_closed = tx
            .goal()
            .receipts
            .iter()
            .any(|receipt| receipt.turn == claim.turn && receipt.kind == ReceiptKind::Closed);
        if !is_closed {
            let slots = lease::slots(
                &tx.goal().goal.quota,
                claim.used + tx.now.since(claim.renewed_at).min(claim.ttl()),
            );
            let receipt = Receipt {
                result: Some(ResultKind::LeaseLost),
                ..turn::new_receipt(tx, id, claim, ReceiptKind::Closed, slots)
            };
            let link = tx.add(receipt);
            crate::kernel::draft::keep_link(&mut tx.edit(id)?.state.turns, link);
        }
    }
    Ok(())
}

fn add_clash(tx: &mut Tx, todo: Option<TodoId>, clash: &Clash) {
    let [field, kept, lost] =
        [&clash.field, &clash.kept, &clash.lost].map(|text| Text::clipped(text));
    let conflict = Conflict {
        id: tx.id(),
        about: About::Clash {
            todo,
            field,
            kept,
            lost,
        },
        by: tx.caller.agent.clone(),
        at: tx.now,
    };
    tx.add(conflict);
}

/// What a todo waits for. A closed one waits only for those that replace it.
fn waits_for(todo: &Todo) -> impl Iterator<Item = TodoId> {
    todo.spec
        .after
        .iter()
        .filter(|_| !todo.is_closed())
        .chain(&todo.state.replaced_by)
        .copied()
}

fn leads_to(goal: &GoalState, from: TodoId, to: TodoId) -> bool {
    let (mut unread, mut seen) = (vec![from], HashSet::from([from]));
    while let Some(id) = unread.pop() {
        unread.extend(
            goal.todo(id)
                .into_iter()
                .flat_map(waits_for)
                .filter(|next| seen.insert(*next)),
        );
    }
    seen.contains(&to)
}

/// Each side may be free of cycles and their union not. Then an unpublished dependency that closes one gives way.
pub fn break_cycles(tx: &mut Tx, published: &Todo) -> Result<(), Refusal> {
    let id = published.id;
    let closing: Vec<TodoId> = waits_for(tx.goal().todo(id)?)
        .filter(|next| {
            waits_for(published).all(|known| known != *next) && leads_to(tx.goal(), *next, id)
        })
        .collect();
    if !closing.is_empty() {
        let todo = tx.edit(id)?;
        todo.spec.after.retain(|next| !closing.contains(next));
        todo.state
            .replaced_by
            .retain(|next| !closing.contains(next));
        let names =
            |ids: &[TodoId]| format!("after [{}]", listed(ids.iter().map(|id| id.short()), 20));
        let clash = Clash {
            field: "after, which made a cycle".to_owned(),
            kept: names(&todo.spec.after),
            lost: names(&closing),
        };
        add_clash(tx, Some(id), &clash);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Priority;

    /// One of the edits that a machine may make, chosen by `roll`.
    fn edit(todo: &mut Todo, roll: u64) {
        let choice = roll / 5 % 3;
        match roll % 5 {
            0 => todo.spec.text = Text::clipped(&format!("Text {choice}")),
            1 => todo.spec.priority = [Priority::P0, Priority::P2, Priority::P3][choice as usize],
            2 if !todo.spec.after.contains(&TodoId::from_bits(choice)) => {
                todo.spec.after.push(TodoId::from_bits(choice))
            }
            3 if !todo.is_closed() => todo.state.status = Status::Blocked,
            4 => {
                (todo.state.status, todo.state.closed_at) =
                    (Status::Done, Some(Time::from_seconds(choice as i64)))
            }
            _ => {}
        }
    }

    fn merged(base: &Todo, ours: &Todo, theirs: &Todo) -> (Todo, Vec<Clash>) {
        let [base, ours, theirs] =
            [base, ours, theirs].map(|side| serde_yaml::to_value(side).unwrap());
        let merged = todo(
            &Sides {
                bases: &[base],
                ours: &ours,
                theirs: &theirs,
            },
            Time::from_seconds(9),
        )
        .unwrap();
        (
            serde_yaml::from_value(merged.value).unwrap(),
            merged.clashes,
        )
    }

    #[test]
    fn an_edit_survives_a_merge_or_is_named_as_lost() {
        let base = Todo::new(
            TodoId::from_bits(9),
            Text::clipped("Base"),
            1,
            "ann".parse().unwrap(),
            Time::from_seconds(0),
        );
        let mut random = 1u64;
        for _ in 0..500 {
            let [ours, theirs] = [(); 2].map(|()| {
                let mut side = base.clone();
                for _ in 0..3 {
                    random = random
                        .wrapping_mul(6_364_136_223_846_793_005)
                        .wrapping_add(1);
                    edit(&mut side, random >> 33);
                }
                side
            });
            for (left, right) in [(&ours, &base), (&base, &ours), (&ours, &ours)] {
                assert_eq!(merged(&base, left, right), (ours.clone(), vec![]));
            }
            let (both, clashes) = merged(&base, &ours, &theirs);
            let is_lost = |text: &str| clashes.iter().any(|clash| clash.lost == text);
            assert_eq!(
                both.spec.text,
                if theirs.spec.text == base.spec.text {
                    &ours
                } else {
                    &theirs
                }
                .spec
                .text
            );
            assert!(
                [&base.spec.text, &both.spec.text].contains(&&ours.spec.text)
                    || is_lost(&ours.spec.text)
            );
            assert!(
                [base.spec.priority, both.spec.priority].contains(&ours.spec.priority)
                    || is_lost(&ours.spec.priority.to_string())
            );
            assert!(
                ours.spec
                    .after
                    .iter()
                    .chain(&theirs.spec.after)
                    .all(|id| both.spec.after.contains(id))
            );
            assert_eq!(both.is_closed(), ours.is_closed() || theirs.is_closed());
            assert_eq!(clashes.len(), merged(&base, &theirs, &ours).1.len());
        }
    }
}
