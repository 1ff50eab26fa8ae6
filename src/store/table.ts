import type { Database, SQLQueryBindings } from "bun:sqlite";
import { indexDocuments } from "./search-index.ts";
import { inTransaction } from "./transaction.ts";

/** Rows of one table as objects. Column names are the fields' names, and come from the code alone. */
export abstract class Table<Row extends { id: string | number }> {
  constructor(
    protected readonly db: Database,
    private readonly name: string,
    private readonly jsonColumns: string[],
  ) {}

  /** `clause` is what follows WHERE. */
  where(clause: string, ...values: SQLQueryBindings[]): Row[] {
    return this.rows(`SELECT * FROM ${this.name} WHERE ${clause}`, values);
  }

  get(id: Row["id"]): Row {
    const [row] = this.where("id = ?", id);
    if (!row) throw new Error(`${this.name} has no row ${id}`);
    return row;
  }

  protected insertRow(fields: Partial<Row>): Row {
    const [columns, values] = this.encode(fields);
    const marks = columns.map(() => "?");
    return this.write(`INSERT INTO ${this.name} (${columns}) VALUES (${marks}) RETURNING *`, values)[0] as Row;
  }

  protected updateRow(id: Row["id"], fields: Partial<Row>): Row {
    const [columns, values] = this.encode(fields);
    const changes = columns.map((column) => `${column} = ?`);
    const [row] = this.write(`UPDATE ${this.name} SET ${changes} WHERE id = ? RETURNING *`, [...values, id]);
    if (!row) throw new Error(`${this.name} has no row ${id}`);
    return row;
  }

  /** Whatever text it stores is searchable in the same transaction. */
  private write(sql: string, values: SQLQueryBindings[]): Row[] {
    return inTransaction(this.db, () => {
      const rows = this.rows(sql, values);
      indexDocuments(this.db);
      return rows;
    });
  }

  private rows(sql: string, values: SQLQueryBindings[]): Row[] {
    const rows = this.db.query<Record<string, unknown>, SQLQueryBindings[]>(sql).all(...values);
    for (const row of rows) {
      for (const column of this.jsonColumns) if (row[column] !== null) row[column] = JSON.parse(row[column] as string);
    }
    return rows as Row[];
  }

  private encode(fields: Partial<Row>): [string[], SQLQueryBindings[]] {
    const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
    const values = entries.map(([column, value]) =>
      value !== null && this.jsonColumns.includes(column) ? JSON.stringify(value) : value,
    );
    return [entries.map(([column]) => column), values as SQLQueryBindings[]];
  }
}
