//! The supervisor: no job can hold up or end another.

use std::time::Duration;

use chrono::TimeDelta;
use serde_json::json;

use crate::{
    fake::Fake,
    forge::{Fault, Point, hosted, mendable},
    world::{bug, from},
};

async fn until(mut is_so: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !is_so().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), waiting).await.expect("it never came about");
}

stories! {
    async fn a_job_that_hangs_holds_up_no_other_kind(world) {
        let [sent, announced] = world.report([mendable("head"), bug("tail")]).await;
        let ((service, forge), hook) = (hosted(world).await, Fake::start().await);
        world.set_policy(json!({})).await;
        world.prove(sent, 0).await;
        forge.state().fault = Some((Point::Pushed, Fault::Stall));
        world.accept(sent).await;
        tokio::join!(service.work(), async {
            forge.stalled.notified().await;
            service.hooks().add_hook(&world.admin, from(json!({ "url": hook.url, "form": "json" }))).await.unwrap();
            world.accept(announced).await;
            until(async || !hook.heard().is_empty()).await;
            assert_eq!(forge.open_count(), 0);

            service.stop_working();
            forge.state().release.take().unwrap().send(()).unwrap();
        });
        assert_eq!(forge.open_count(), 1, "the job in hand is finished before the end");
    }

    async fn a_job_that_panics_says_so_and_is_tried_again(world) {
        let [id] = world.report([mendable("head")]).await;
        let (service, forge) = hosted(world).await;
        world.set_policy(json!({})).await;
        world.prove(id, 0).await;
        forge.state().fault = Some((Point::Pushed, Fault::Panic));
        world.accept(id).await;
        tokio::join!(service.work(), async {
            until(async || service.jobs().list(&world.admin, None).await.unwrap().iter().any(|it| it.error.is_some())).await;
            assert_eq!((forge.open_count(), service.stalled_jobs().len()), (0, 0));
            world.wait(TimeDelta::seconds(31));
            until(async || forge.open_count() == 1).await;
            service.stop_working();
        });
    }
}
