import { createQueryError } from './errors.ts';

export interface Condition {
  field: string;
  /** In upper case, without `NOT`. `IS` means `IS NULL`. */
  operator: string;
  isNegated: boolean;
  values: string[];
}

interface Ordering {
  field: string;
  isDescending: boolean;
}

export interface Statement {
  select: string[];
  from: string;
  where: Condition[];
  orderBy: Ordering[];
  limit: number;
}

const TOKEN_PATTERN = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?[\w.]+|[<>!]=|\S/gs;
const KEYWORD_PATTERN = /^(select|from|where|and|or|order|limit)$/i;
const NEGATABLE_OPERATORS = ['IN', 'LIKE', 'REGEXP_MATCH'];
const OPERATORS = [...NEGATABLE_OPERATORS, '=', '!=', '<', '<=', '>', '>=', 'BETWEEN', 'DURING'];

class TokenReader {
  readonly #remainingTokens: string[];

  constructor(gaql: string) {
    this.#remainingTokens = gaql.match(TOKEN_PATTERN) ?? [];
  }

  /** Consumes and returns the next token if it is one of `candidates`, ignoring letter case. */
  acceptToken(...candidates: string[]): string | undefined {
    const token = this.#remainingTokens[0]?.toUpperCase();
    if (token === undefined || !candidates.includes(token)) return undefined;
    this.#remainingTokens.shift();
    return token;
  }

  expectToken(...candidates: string[]): string {
    const token = this.acceptToken(...candidates);
    if (token === undefined) throw this.#createSyntaxError();
    return token;
  }

  expectEnd(): void {
    if (this.#remainingTokens.length > 0) throw this.#createSyntaxError();
  }

  /** Reads an unquoted token that is not a keyword: a field name, a number or an enum constant. */
  readBareToken(): string {
    const token = this.#remainingTokens[0] ?? '';
    if (!/^-?[\w.]+$/.test(token) || KEYWORD_PATTERN.test(token)) throw this.#createSyntaxError();
    this.#remainingTokens.shift();
    return token;
  }

  readLiteral(): string {
    const token = this.#remainingTokens[0] ?? '';
    if (!/^['"]./s.test(token)) return this.readBareToken();
    this.#remainingTokens.shift();
    return token.slice(1, -1).replaceAll(/\\(.)/gs, '$1');
  }

  readList<T>(separator: string, readItem: () => T): T[] {
    const items = [readItem()];
    while (this.acceptToken(separator)) items.push(readItem());
    return items;
  }

  #createSyntaxError(): Error {
    return this.#remainingTokens.length > 0
      ? createQueryError('UNEXPECTED_INPUT', `Error in query: unexpected input ${this.#remainingTokens[0]}.`)
      : createQueryError('UNEXPECTED_END_OF_QUERY', 'Error in query: unexpected end of query.');
  }
}

function parseOperands(reader: TokenReader, operator: string): string[] {
  if (operator === 'IN') {
    reader.expectToken('(');
    const values = reader.readList(',', () => reader.readLiteral());
    reader.expectToken(')');
    return values;
  }
  const firstValue = reader.readLiteral();
  if (operator !== 'BETWEEN') return [firstValue];
  reader.expectToken('AND');
  return [firstValue, reader.readLiteral()];
}

function parseCondition(reader: TokenReader): Condition {
  const field = reader.readBareToken();
  const isNullCheck = reader.acceptToken('IS') !== undefined;
  const isNegated = reader.acceptToken('NOT') !== undefined;
  if (isNullCheck) {
    reader.expectToken('NULL');
    return { field, operator: 'IS', isNegated, values: [] };
  }
  const operator = reader.expectToken(...(isNegated ? NEGATABLE_OPERATORS : OPERATORS));
  return { field, operator, isNegated, values: parseOperands(reader, operator) };
}

function parseOrderBy(reader: TokenReader): Ordering[] {
  if (!reader.acceptToken('ORDER')) return [];
  reader.expectToken('BY');
  return reader.readList(',', () => {
    const field = reader.readBareToken();
    const direction = reader.acceptToken('ASC', 'DESC');
    return { field, isDescending: direction === 'DESC' };
  });
}

/** Parses the Google Ads Query Language, which has no `OR`, parenthesised conditions, `*` or aliases. */
export function parseGaql(gaql: string): Statement {
  const reader = new TokenReader(gaql);
  if (!reader.acceptToken('SELECT')) throw createQueryError('EXPECTED_SELECT', 'Error in query: expected SELECT.');
  const select = reader.readList(',', () => reader.readBareToken());
  if (!reader.acceptToken('FROM')) throw createQueryError('EXPECTED_FROM', 'Error in query: expected FROM.');
  const from = reader.readBareToken();
  const where = reader.acceptToken('WHERE') ? reader.readList('AND', () => parseCondition(reader)) : [];
  const orderBy = parseOrderBy(reader);
  const limit = reader.acceptToken('LIMIT') ? Number(reader.readBareToken()) : Infinity;
  if (Number.isNaN(limit) || limit < 1) {
    throw createQueryError('LIMIT_VALUE_TOO_LOW', 'Error in query: LIMIT must be at least 1.');
  }
  reader.expectEnd();
  return { select, from, where, orderBy, limit };
}
