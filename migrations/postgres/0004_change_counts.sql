-- Their sum rises with every transaction that adds to the history.
CREATE TABLE change_counts (
    slot BIGINT PRIMARY KEY,
    changes BIGINT NOT NULL
);

-- New words wait in a list that every search reads whole. At the default of 4 MB, the planner gives up on the index.
ALTER INDEX finding_words_by_word SET (gin_pending_list_limit = 256);
