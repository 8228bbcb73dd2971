/** Keeps in `sizes` how many rows of `table` have each value of `column`, as counting them takes a scan. */
function sized(table: string, key: string, column: string): string {
  const add = (value: string, amount: number): string => `
    INSERT INTO sizes SELECT '${table} ' || ${value}, ${amount} WHERE ${value} IS NOT NULL
      ON CONFLICT DO UPDATE SET size = size + excluded.size;`;
  return `
    INSERT INTO sizes SELECT '${table} ' || ${column}, count(*) FROM ${table} WHERE ${column} IS NOT NULL GROUP BY 1;
    -- A row that is replaced fires no trigger of its own.
    CREATE TRIGGER ${table}_put BEFORE INSERT ON ${table} WHEN new.${column} IS NOT NULL BEGIN
      UPDATE sizes SET size = size - 1
        WHERE name = (SELECT '${table} ' || ${column} FROM ${table} WHERE ${key} = new.${key});
      ${add(`new.${column}`, 1)}
    END;
    CREATE TRIGGER ${table}_moved AFTER UPDATE OF ${column} ON ${table} BEGIN
      ${add(`old.${column}`, -1)} ${add(`new.${column}`, 1)}
    END;
    CREATE TRIGGER ${table}_removed AFTER DELETE ON ${table} WHEN old.${column} IS NOT NULL BEGIN
      ${add(`old.${column}`, -1)}
    END;`;
}

/** What takes a database from each format to the next, starting with an empty file. */
export const MIGRATIONS = [
  `CREATE TABLE rows (
     key TEXT PRIMARY KEY, value TEXT NOT NULL, version TEXT NOT NULL, expires REAL, shelf TEXT, rank REAL
   );
   CREATE INDEX rows_by_expiry ON rows (expires) WHERE expires IS NOT NULL;
   CREATE INDEX rows_by_shelf ON rows (shelf, rank) WHERE shelf IS NOT NULL;
   CREATE TABLE history (seq INTEGER PRIMARY KEY AUTOINCREMENT, decision TEXT NOT NULL);
   CREATE TABLE terms (term TEXT, seq INTEGER, PRIMARY KEY (term, seq)) WITHOUT ROWID;
   CREATE TABLE counters (name TEXT PRIMARY KEY, sum REAL NOT NULL) WITHOUT ROWID;`,

  `CREATE TABLE lists (
     seq INTEGER PRIMARY KEY AUTOINCREMENT, list TEXT NOT NULL, member TEXT NOT NULL, expires REAL NOT NULL
   );
   CREATE INDEX lists_by_name ON lists (list);
   CREATE TABLE messages (id TEXT PRIMARY KEY, place TEXT NOT NULL, ended REAL, line INTEGER NOT NULL);
   -- Apart, so that moving many messages does not write their text again.
   CREATE TABLE lines (line INTEGER PRIMARY KEY, text TEXT NOT NULL);
   CREATE INDEX messages_by_place ON messages (place, ended);
   CREATE TABLE sizes (name TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
   ${sized("rows", "key", "shelf")}
   ${sized("messages", "id", "place")}`,

  // Format 3 changes only what some rows hold, and `intake/upgrade.ts` reads their older forms.
  "SELECT 1;",
];
