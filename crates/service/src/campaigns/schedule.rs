//! Running a campaign's kept suites at set times.

use casebook_api::{
    campaigns::{Campaign, Schedule},
    history::Change,
    versions,
};
use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    version::Unseen,
};
use chrono::{DurationRound, TimeDelta};
use croner::parser::{CronParser, Seconds, Year};

use super::{CampaignService, RerunRequest, campaign, plan::managed_repos};
use crate::{Error, Result, guard, reports::audits::about};

/// Who queued the suites, in the history.
const SCHEDULE: &str = "The schedule";

fn tick_after(cron: &str, now: Time) -> Result<Time> {
    let mistake = |why: String| {
        let form =
            "give minute (0-59), hour (0-23), day, month and weekday, such as `0 2 * * *` for 02:00 UTC each day";
        Error::in_field("cron", format!("{why}; {form}"))
    };
    if cron.len() > 200 {
        return Err(mistake("the schedule is longer than 200 characters".into()));
    }
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
    let times = parser.parse(cron).map_err(|_| mistake(format!("`{cron}` is not a schedule")))?;
    let this_minute = now.duration_trunc(TimeDelta::minutes(1)).unwrap_or(now);
    times.find_next_occurrence(&this_minute, false).map_err(|_| mistake(format!("`{cron}` never comes")))
}

impl CampaignService {
    /// `None` removes it.
    pub async fn set_schedule(&self, actor: &Actor, name: &str, schedule: Option<Schedule>) -> Result<Campaign> {
        guard::scope(actor, Ability::Manage)?;
        let mut db = self.store.write().await?;
        let id = campaign(&mut db, actor, name).await?.id;
        let repos = managed_repos(&mut db, actor, id).await?;
        db.lock_repos(&repos).await?;
        let first_tick = match &schedule {
            Some(schedule) => {
                schedule.effort().validate()?;
                Some(tick_after(&schedule.cron, self.clock.now())?)
            }
            None => None,
        };

        let current = campaign(&mut db, actor, name).await?.schedule;
        if current != schedule {
            if let Some(current) = &current {
                let wanted = schedule.as_ref().map_or("none".into(), Schedule::describe);
                let unseen = Unseen::change(versions::schedule(current), "the schedule");
                guard::seen(actor, unseen.between(current.describe(), wanted))?;
            }
            db.set_schedule(id, schedule.as_ref().zip(first_tick)).await?;
            let change = Change::Scheduled { campaign: name.into(), schedule };
            self.history.record(&mut db, &actor.name, about(&repos), change);
        }
        db.commit().await?;
        self.campaign(actor, name).await
    }

    /// Queues the suites of each campaign whose tick has come. However many ticks were missed, that happens once.
    pub async fn fire_due_ticks(&self) -> Result<()> {
        let now = self.clock.now();
        let due = self.store.read().await?.due_campaigns(now).await?;
        for name in due {
            let mut db = self.store.write().await?;
            let Some(campaign) = db.campaigns(&Scope::All, Some(&name)).await?.pop() else { continue };
            let Some(Schedule { cron, cases, minutes }) = campaign.schedule.clone() else { continue };
            let repos = Vec::from_iter(db.campaign_repos(campaign.id, &Scope::All).await?.into_iter().map(|it| it.0));
            db.lock_repos(&repos).await?;
            if db.take_tick(campaign.id, now, tick_after(&cron, now).ok()).await? && !campaign.paused {
                let request = RerunRequest { cases, minutes, ..RerunRequest::default() };
                self.queue_suites(&mut db, SCHEDULE, &campaign, &repos, &request).await?;
            }
            db.commit().await?;
        }
        Ok(())
    }
}
