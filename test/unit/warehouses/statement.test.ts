import { describe, expect, it } from 'vitest';
import { duckdbDialect } from '../../../lib/warehouses/duckdb/dialect.ts';
import { createRedshiftDialect } from '../../../lib/warehouses/redshift/dialect.ts';
import { prepareStatement } from '../../../lib/warehouses/sql/statement.ts';

describe('prepareStatement', () => {
  it.each([
    { sql: 'SELECT 1; -- done\n;', expected: 'SELECT 1' },
    { sql: 'SELECT/* comment */1', expected: 'SELECT 1' },
    { sql: 'SELECT :name', expected: "SELECT 'O''Brien'" },
    { sql: `SELECT ':name', ":name", 1::name`, expected: `SELECT ':name', ":name", 1::name` },
    { sql: 'SELECT :unknown', expected: 'SELECT :unknown' },
    { sql: 'SELECT $tag$;$tag$', expected: 'SELECT $tag$;$tag$' },
  ])('returns $expected for $sql', ({ sql, expected }) => {
    expect(prepareStatement(duckdbDialect, sql, { parameters: { name: "O'Brien" } })).toBe(expected);
  });

  it.each([
    { sql: ' -- comment\n;', expectedMessage: 'empty' },
    { sql: 'SELECT 1; SELECT 2', expectedMessage: 'more than one statement' },
    { sql: 'DELETE FROM gsc_totals', expectedMessage: 'not a query' },
    { sql: "WITH copied AS (COPY (SELECT 1) TO 'out.csv') SELECT 1", expectedMessage: 'not a query' },
  ])('rejects $sql when `readOnly` is set', ({ sql, expectedMessage }) => {
    expect(() => prepareStatement(duckdbDialect, sql, { readOnly: true })).toThrow(expectedMessage);
  });

  it('treats a backslash as an escape character only in a dialect that does', () => {
    const sql = String.raw`SELECT 'a\'; b'`;

    expect(prepareStatement(createRedshiftDialect('searchlode'), sql)).toBe(sql);
    expect(() => prepareStatement(duckdbDialect, sql)).toThrow('more than one statement');
  });
});
