use casebook_model::access::Scope;
use casebook_store::{
    Error, Store, on_each_database,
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
