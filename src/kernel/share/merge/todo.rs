//! Merging a todo that two machines have both edited.
//!
//! First one side's status wins, and with it the claim and all else that describes the turn. Then
//! each field is merged by its [`Policy`].

use serde_yaml::Value;

use crate::kernel::share::merge::fields::{Clash, FieldRule, FileVersions, MergedFile, Winner};
use crate::kernel::share::merge::policy::{Policies, Policy};
use crate::model::{Claim, Invalid, Status, Time, Todo};

/// One side's todo, as it is stored and as this release understands it.
struct TodoSide<'a> {
    file: &'a Value,
    todo: Todo,
}

impl<'a> TodoSide<'a> {
    fn parse(file: &'a Value) -> Result<Self, Invalid> {
        let todo = serde_yaml::from_value(file.clone());
        let todo = todo.map_err(|error| Invalid(error.to_string()))?;
        Ok(Self { file, todo })
    }

    fn claim(&self) -> Option<&Claim> {
        self.todo.state.claim.as_deref()
    }

    fn status_in_words(&self) -> String {
        let state = &self.todo.state;
        match (&state.claim, state.worked_by.last()) {
            (Some(claim), _) => format!("claimed by {}", claim.agent),
            (None, Some(agent)) if state.status == Status::Done => format!("done by {agent}"),
            _ => state.status.to_string(),
        }
    }
}

/// A todo's status, and who holds it. The lease's times are left out, so a renewal is no change and
/// conflicts with nothing.
#[derive(PartialEq)]
struct StatusAndHolder {
    status: Value,
    turn: Value,
    agent: Value,
    closed_at: Value,
}

impl StatusAndHolder {
    fn of(file: &Value) -> Self {
        Self {
            status: file["status"].clone(),
            turn: file["claim"]["turn"].clone(),
            agent: file["claim"]["agent"].clone(),
            closed_at: file["closed_at"].clone(),
        }
    }
}

/// Merges a todo's file. It fails only if one side is not a todo.
pub fn todo(versions: &FileVersions, now: Time) -> Result<MergedFile, Invalid> {
    let ours = TodoSide::parse(versions.ours)?;
    let theirs = TodoSide::parse(versions.theirs)?;
    let policies = Policies::of(&theirs.todo);

    let by_status = versions.winner(StatusAndHolder::of);
    let ours_wins = if StatusAndHolder::of(ours.file) == StatusAndHolder::of(theirs.file) {
        is_renewed_later(&ours, &theirs) || only_we_changed_the_turn(versions, &policies)
    } else if by_status == Winner::Undecided {
        our_closing_stands(&ours, &theirs, now)
    } else {
        by_status == Winner::Ours
    };
    let (winner, loser) = if ours_wins {
        (ours, theirs)
    } else {
        (theirs, ours)
    };

    let mut merged = versions.merge_fields(|key| match policies.for_key(key) {
        Policy::ThreeWay => FieldRule::ThreeWay,
        Policy::Derived => FieldRule::ThreeWaySilently,
        Policy::WithStatus => FieldRule::Take(winner.file[key].clone()),
        Policy::Set => FieldRule::Take(versions.merge_set(key).into()),
        Policy::WorkedBy => {
            let last = winner.todo.state.worked_by.last().map(|agent| &**agent);
            let mut agents = versions.merge_set(key);
            agents.sort_by_key(|agent| agent.as_str() == last);
            FieldRule::Take(agents.into())
        }
    });
    if by_status == Winner::Undecided {
        merged.clashes.push(Clash {
            field: "status".to_owned(),
            kept: winner.status_in_words(),
            lost: loser.status_in_words(),
        });
        let kept_turn = winner.claim().map(|claim| claim.turn);
        let lost_claim = loser.claim().filter(|claim| Some(claim.turn) != kept_turn);
        merged.lost_claim = lost_claim.cloned();
    }
    Ok(merged)
}

fn is_renewed_later(ours: &TodoSide, theirs: &TodoSide) -> bool {
    let renewed_at = |side: &TodoSide| side.claim().map(|claim| claim.renewed_at);
    renewed_at(ours) > renewed_at(theirs)
}

/// Compares all the fields that go with the status, as one value.
fn only_we_changed_the_turn(versions: &FileVersions, policies: &Policies) -> bool {
    let turn_of = |file: &Value| -> Vec<Value> {
        let keys = policies.keys_with(Policy::WithStatus);
        keys.map(|key| file[key].clone()).collect()
    };
    versions.winner(turn_of) == Winner::Ours
}

/// When both sides changed the status, work that we closed stays closed. It does not if the
/// published side has closed it too, or is at work on it.
fn our_closing_stands(ours: &TodoSide, theirs: &TodoSide, now: Time) -> bool {
    let they_are_at_work = theirs.claim().is_some_and(|claim| claim.expires_at > now);
    ours.todo.is_closed() && !theirs.todo.is_closed() && !they_are_at_work
}

#[cfg(test)]
mod tests {
    use serde_yaml::Value;

    use crate::kernel::share::merge::fields::{Clash, FileVersions, MergedFile};
    use crate::model::{Id, Priority, Status, Text, Time, Todo, TodoId};

    fn base() -> Todo {
        let text = Text::clipped("Base");
        let author = "ann".parse().unwrap();
        Todo::new(TodoId::from_bits(9), text, 1, author, Time::from_seconds(0))
    }

    fn file(todo: &Todo) -> Value {
        serde_yaml::to_value(todo).unwrap()
    }

    fn merge_files(ours: &Value, theirs: &Value) -> MergedFile {
        let versions = FileVersions {
            bases: &[file(&base())],
            ours,
            theirs,
        };
        super::todo(&versions, Time::from_seconds(9)).unwrap()
    }

    fn merge(ours: &Todo, theirs: &Todo) -> (Todo, Vec<Clash>) {
        let merged = merge_files(&file(ours), &file(theirs));
        (
            serde_yaml::from_value(merged.value).unwrap(),
            merged.clashes,
        )
    }

    /// Makes one of the edits that a machine may make, chosen by `roll`.
    fn edit(todo: &mut Todo, roll: u64) {
        let choice = roll / 5 % 3;
        match roll % 5 {
            0 => todo.spec.text = Text::clipped(&format!("Text {choice}")),
            1 => todo.spec.priority = [Priority::P0, Priority::P2, Priority::P3][choice as usize],
            2 if !todo.spec.after.contains(&TodoId::from_bits(choice)) => {
                todo.spec.after.push(TodoId::from_bits(choice));
            }
            3 if !todo.is_closed() => todo.state.status = Status::Blocked,
            4 => {
                todo.state.status = Status::Done;
                todo.state.closed_at = Some(Time::from_seconds(choice as i64));
            }
            _ => {}
        }
    }

    /// The base after three edits, drawn from a simple generator with this state.
    fn edited(random: &mut u64) -> Todo {
        let mut todo = base();
        for _ in 0..3 {
            *random = random
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            edit(&mut todo, *random >> 33);
        }
        todo
    }

    #[test]
    fn an_edit_survives_a_merge_or_is_named_as_lost() {
        let base = base();
        let mut random = 1;
        for _ in 0..500 {
            let ours = edited(&mut random);
            let theirs = edited(&mut random);
            for (left, right) in [(&ours, &base), (&base, &ours), (&ours, &ours)] {
                assert_eq!(merge(left, right), (ours.clone(), vec![]));
            }

            let (both, clashes) = merge(&ours, &theirs);
            let is_lost = |text: &str| clashes.iter().any(|clash| clash.lost == text);
            if theirs.spec.text == base.spec.text {
                assert_eq!(both.spec.text, ours.spec.text);
            } else {
                assert_eq!(both.spec.text, theirs.spec.text);
            }
            let text = &ours.spec.text;
            assert!([&base.spec.text, &both.spec.text].contains(&text) || is_lost(text));
            let priority = ours.spec.priority;
            assert!(
                [base.spec.priority, both.spec.priority].contains(&priority)
                    || is_lost(&priority.to_string())
            );
            for id in ours.spec.after.iter().chain(&theirs.spec.after) {
                assert!(both.spec.after.contains(id));
            }
            assert_eq!(both.is_closed(), ours.is_closed() || theirs.is_closed());
            assert_eq!(clashes.len(), merge(&theirs, &ours).1.len());
        }
    }

    #[test]
    fn the_fields_of_a_newer_release_merge_three_ways() {
        let mut ours = file(&base());
        ours["colour"] = "red".into();
        ours["size"] = "large".into();
        let mut theirs = file(&base());
        theirs["colour"] = "blue".into();

        let merged = merge_files(&ours, &theirs);

        assert_eq!(merged.value["colour"], "blue");
        assert_eq!(merged.value["size"], "large");
        let clash = Clash {
            field: "colour".to_owned(),
            kept: "blue".to_owned(),
            lost: "red".to_owned(),
        };
        assert_eq!(merged.clashes, [clash]);
    }
}
