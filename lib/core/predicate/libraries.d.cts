export function loadSqlParser(): typeof import('pgsql-ast-parser');
export function loadRe2(): typeof import('re2js');
