-- Arrays of keyed hashes. Each is stored once, under its SHA-256, however many releases share it.
CREATE TABLE arrays (
    digest TEXT PRIMARY KEY,
    content BLOB NOT NULL
);
-- Who was in a release and what it showed of them, as JSON that names those arrays.
CREATE TABLE footprints (
    release TEXT PRIMARY KEY REFERENCES releases (id),
    facts TEXT NOT NULL
);
-- Arrays that were deleted to erase somebody, each with the one that stands for it.
CREATE TABLE replacements (
    digest TEXT PRIMARY KEY,
    successor TEXT NOT NULL
);
