-- Their sum rises with every transaction that adds to the history.
CREATE TABLE change_counts (
    slot BIGINT PRIMARY KEY,
    changes BIGINT NOT NULL
);
