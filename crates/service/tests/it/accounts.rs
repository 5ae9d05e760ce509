use casebook_model::access::{Ability, Actor};
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::world::{World, bug, from, refusal};

const PASSWORD: &str = "correct horse battery";

async fn link(world: &World, grant: Value) -> String {
    world.service.access().invite(&world.admin, &from(grant)).await.unwrap().path.replace("/join/", "")
}

async fn member(world: &World, name: &str, grant: Value) -> (Actor, String) {
    let session = world.service.access().join(&link(world, grant).await, name, PASSWORD).await.unwrap();
    (world.service.access().session_actor(&session).await.unwrap().unwrap(), session)
}

stories! {
    async fn setup_links_lapse_with_the_first_admin(world) {
        let service = &world.service;
        let (first, second) = (service.access().setup_secret().await.unwrap().unwrap(), service.access().setup_secret().await.unwrap().unwrap());
        assert!(refusal(service.access().join(&first, "admin", "short").await).1.contains("10 to"));
let access = service.access();
        let (a, b) = tokio::join!(access.join(&first, "one", PASSWORD), access.join(&second, "two", PASSWORD));
        assert_ne!(a.is_ok(), b.is_ok());
        assert!(service.access().session_actor(&a.or(b).unwrap()).await.unwrap().unwrap().can_everywhere(Ability::Manage));
        assert_eq!(service.access().setup_secret().await.unwrap(), None);
    }

    async fn an_invitation_works_once_and_expires(world) {
        let (used, late) = (link(world, json!({ "role": "viewer" })).await, link(world, json!({ "role": "viewer" })).await);
        world.service.access().join(&used, "first", PASSWORD).await.unwrap();
        assert_eq!(refusal(world.service.access().join(&used, "second", PASSWORD).await).0, 403);
        assert!(refusal(world.service.access().join(&late, "FIRST", PASSWORD).await).1.contains("is taken"));
        world.wait(TimeDelta::days(8));
        assert_eq!(refusal(world.service.access().join(&late, "second", PASSWORD).await).0, 403);
    }

    async fn failed_sign_ins_are_throttled_for_a_while(world) {
        member(world, "member", json!({ "role": "viewer" })).await;
        let sign_in = async |password: &str, client: &str| world.service.access().sign_in("Member", password, client).await;
        for _ in 0..5 {
            assert_eq!(refusal(sign_in("wrong", "guesser").await).0, 401);
        }
        assert_eq!(refusal(sign_in(PASSWORD, "guesser").await).0, 429);
        assert!(sign_in(PASSWORD, "owner").await.is_ok());
        world.wait(TimeDelta::minutes(16));
        assert!(sign_in(PASSWORD, "guesser").await.is_ok());
    }

    async fn sessions_end_by_reset_sign_out_and_age(world) {
        let service = &world.service;
        let (_, before) = member(world, "member", json!({ "role": "viewer" })).await;
        let password = service.access().reset_password(&world.admin, "member").await.unwrap();
        assert_eq!((service.access().session_actor(&before).await.unwrap(), refusal(service.access().sign_in("member", PASSWORD, "").await).0), (None, 401));
        let (left, aged) = (service.access().sign_in("member", &password, "").await.unwrap(), service.access().sign_in("member", &password, "").await.unwrap());
        service.access().sign_out(&left).await.unwrap();
        assert!(service.access().session_actor(&left).await.unwrap().is_none() && service.access().session_actor(&aged).await.unwrap().is_some());
        world.wait(TimeDelta::days(31));
        assert_eq!(service.access().session_actor(&aged).await.unwrap(), None);
    }

    async fn a_revoked_token_stops_working(world) {
        let new = world.service.access().create_token(&world.admin, &from(json!({ "name": "ci", "role": "worker" }))).await.unwrap();
        assert!(world.service.access().token_actor(&new.token).await.is_ok());
        world.service.access().revoke_token(&world.admin, new.id).await.unwrap();
        assert_eq!(refusal(world.service.access().token_actor(&new.token).await).0, 401);
    }

    async fn a_former_admins_invitations_lapse(world) {
        member(world, "lead", json!({ "role": "admin" })).await;
        let (former, _) = member(world, "former", json!({ "role": "admin" })).await;
        let path = world.service.access().invite(&former, &from(json!({ "role": "admin" }))).await.unwrap().path;
        world.service.access().set_role(&world.admin, "former", &from(json!({ "role": "viewer" }))).await.unwrap();
        assert_eq!(refusal(world.service.access().invitation(&path.replace("/join/", "")).await).0, 403);
    }

    async fn roles_change_at_once_and_the_last_admin_stays(world) {
        let [id] = world.report([bug("first")]).await;
        let (admin, _) = member(world, "lead", json!({ "role": "admin" })).await;
        let (_, session) = member(world, "member", json!({ "role": "viewer" })).await;
        assert!(refusal(world.service.review().assign(&admin, id, Some("member")).await).1.contains("can review"));
        world.service.access().set_role(&admin, "member", &from(json!({ "role": "reviewer", "repo": "lib" }))).await.unwrap();
        world.service.review().assign(&admin, id, Some("member")).await.unwrap();

        let member = world.service.access().session_actor(&session).await.unwrap().unwrap();
        assert_eq!(world.service.findings().count(&member, "assignee:me", true).await.unwrap(), 1);
        assert!(world.confirm(&member, id).await.is_ok());
        assert!(refusal(world.service.access().set_role(&admin, "lead", &from(json!({}))).await).1.contains("no admin"));
    }

    async fn a_revoked_tokens_invitations_lapse_and_no_others(world) {
        let service = &world.service;
        let new = service.access().create_token(&world.admin, &from(json!({ "name": "script", "role": "admin" }))).await.unwrap();
        let holder = service.access().token_actor(&new.token).await.unwrap();
        let path = service.access().invite(&holder, &from(json!({ "role": "admin" }))).await.unwrap().path;
        let other = link(world, json!({ "role": "viewer" })).await;
        service.access().revoke_token(&world.admin, new.id).await.unwrap();
        assert_eq!(refusal(service.access().invitation(&path.replace("/join/", "")).await).0, 403);
        assert!(service.access().invitation(&other).await.is_ok());
    }
}
