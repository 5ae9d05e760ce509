use casebook_api::history::Change;
use casebook_model::{Time, access::Scope};
use casebook_store::{
    Error, NewEvent, Store, Subject, on_each_database,
    scratch::{Database, Scratch},
};

on_each_database!(only_what_was_committed_is_there_after_reopening);
async fn only_what_was_committed_is_there_after_reopening(database: Database) {
    let scratch = database.scratch().await;
    let store = Store::open(&scratch.url).await.unwrap();
    let mut db = store.write().await.unwrap();
    db.add_repo("kept", false).await.unwrap();
    db.commit().await.unwrap();
    store.write().await.unwrap().add_repo("dropped", false).await.unwrap();
    store.close().await;

    let store = Store::open(&scratch.url).await.unwrap();
    let repos = store.read().await.unwrap().repos(&Scope::All).await.unwrap();
    assert_eq!(repos.iter().map(|repo| repo.name.as_str()).collect::<Vec<_>>(), ["kept"]);
    store.close().await;
    scratch.remove().await;
}

on_each_database!(two_processes_may_open_a_new_database_at_once);
async fn two_processes_may_open_a_new_database_at_once(database: Database) {
    let scratch = database.scratch().await;
    let (a, b) = tokio::join!(Store::open(&scratch.url), Store::open(&scratch.url));
    for store in [a.unwrap(), b.unwrap()] {
        assert_eq!(store.read().await.unwrap().repos(&Scope::All).await.unwrap(), []);
        store.close().await;
    }
    scratch.remove().await;
}

#[tokio::test]
async fn a_url_that_cannot_work_says_why() {
    assert!(matches!(Store::open("mysql://somewhere").await, Err(Error::UnknownScheme)));
    let scratch = Scratch::sqlite();
    std::fs::write(scratch.url.trim_start_matches("sqlite://"), "These are notes, and not a database at all.").unwrap();
    let message = Store::open(&scratch.url).await.err().unwrap().to_string();
    assert!(message.contains("not a database"), "{message}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_change_counts_though_a_later_event_was_committed_first() {
    let scratch = Scratch::postgres().await;
    let store = Store::open(&scratch.url).await.unwrap();
    let (mut slow, mut quick) = (store.write().await.unwrap(), store.write().await.unwrap());
    for db in [&mut slow, &mut quick] {
        let event = NewEvent {
            at: Time::default(),
            by: "x",
            subject: Subject::Team(None),
            change: &Change::Reported,
            note: None,
        };
        db.add_numbered_event(event).await.unwrap();
    }
    let mut counts = Vec::new();
    for db in [quick, slow] {
        db.commit().await.unwrap();
        counts.push(store.read().await.unwrap().change_count().await.unwrap());
    }
    assert_eq!(counts, [1, 2]);
    store.close().await;
    scratch.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn few_words_wait_outside_the_index_after_a_large_insert() {
    let scratch = Scratch::postgres().await;
    Store::open(&scratch.url).await.unwrap().close().await;
    let mut db = <sqlx::PgConnection as sqlx::Connection>::connect(&scratch.url).await.unwrap();
    let fill = "ALTER TABLE finding_words DROP CONSTRAINT finding_words_finding_id_fkey, SET (autovacuum_enabled = false);
        INSERT INTO finding_words SELECT id, array_to_tsvector(ARRAY(SELECT 'word' || id + n FROM generate_series(1, 100) n))
        FROM generate_series(1, 1000) id";
    sqlx::raw_sql(fill).execute(&mut db).await.unwrap();
    let merge = sqlx::query_scalar("SELECT gin_clean_pending_list('finding_words_by_word')");
    let pages: i64 = merge.fetch_one(&mut db).await.unwrap();
    assert!(pages <= 40, "{pages} pages of 8 kB were waiting");
    drop(db);
    scratch.remove().await;
}
