//! Whatever rests on a password that was checked ends with that password, even if it is changed during the check.

use casebook_model::access::Actor;
use casebook_service::{Result, Service};
use futures_util::future::join_all;
use serde_json::json;

use crate::{
    relay::{Relay, secret_in},
    world::{World, from},
};

const PASSWORD: &str = "correct horse battery";
/// Only two passwords are checked at once, so the last of these attempts waits until a reset is through.
const CLIENTS: [&str; 3] = ["a", "b", "c"];

async fn member(world: &World) -> Actor {
    let link = world.service.access().invite(&world.admin, &from(json!({ "role": "viewer" }))).await.unwrap();
    let session = world.service.access().join(&link.path.replace("/join/", ""), "member", PASSWORD).await.unwrap();
    world.service.access().session_actor(&session).await.unwrap().unwrap()
}

/// Makes the attempt from each client during a reset. Gives the outcomes of those that succeed, and the new password.
async fn during_a_reset<T>(world: &World, attempt: impl AsyncFn(&str) -> Result<T>) -> (Vec<T>, String) {
    let attempts = join_all(CLIENTS.map(|client| attempt(client)));
    let access = world.service.access();
    let (password, outcomes) = tokio::join!(access.reset_password(&world.admin, "member"), attempts);
    assert!(outcomes.iter().filter_map(|it| it.as_ref().err()).all(|error| error.status() < 500));
    (outcomes.into_iter().flatten().collect(), password.unwrap())
}

async fn assert_ended(service: &Service, sessions: Vec<String>) {
    for session in sessions {
        assert_eq!(service.access().session_actor(&session).await.unwrap(), None);
    }
}

stories! {
    async fn a_sign_in_that_races_a_reset_keeps_no_session(world) {
        member(world).await;
        let (sessions, _) = during_a_reset(world, async |client| world.service.access().sign_in("member", PASSWORD, client).await).await;
        assert_ended(&world.service, sessions).await;
    }

    async fn of_changes_that_race_with_one_old_password_only_one_succeeds(world) {
        let member = member(world).await;
        let change = async |client| world.service.access().change_password(&member, PASSWORD, &format!("the password of {client}"), client).await;
        let outcomes = join_all(CLIENTS.map(change)).await;
        assert_eq!(outcomes.iter().flatten().count(), 1);
    }

    async fn a_sign_in_that_races_a_change_keeps_no_session(world) {
        let (service, member) = (&world.service, member(world).await);
        let keep_signing_in = async |client| {
            let mut sessions = Vec::new();
            while let Ok(session) = service.access().sign_in("member", PASSWORD, client).await {
                sessions.push(session);
            }
            sessions
        };
        let change = async { service.access().change_password(&member, PASSWORD, "another long one", "owner").await.unwrap() };

        let (own, others) = tokio::join!(change, join_all(CLIENTS.map(keep_signing_in)));

        assert_ended(service, others.concat()).await;
        assert!(service.access().session_actor(&own).await.unwrap().is_some());
    }

    async fn an_address_given_during_a_reset_cannot_be_confirmed(world) {
        let member = member(world).await;
        let (service, relay) = Relay::serve(&world.service);
        let request = from(json!({ "address": "thief@example.org", "digest": "off", "questions": false }));

        let (_, password) = during_a_reset(world, async |client| service.access().set_mailbox(&member, "member", &request, (PASSWORD, client)).await).await;

        for message in relay.collect(&service).await {
            assert!(service.access().confirm_address(&secret_in(&message, "confirm")).await.is_err());
        }
        service.access().sign_in("member", &password, "owner").await.unwrap();
    }
}
