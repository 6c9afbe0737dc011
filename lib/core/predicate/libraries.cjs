// The config is parsed synchronously, so only `require` can defer loading these until a config has a `where`.
exports.loadSqlParser = () => require('pgsql-ast-parser');
exports.loadRe2 = () => require('re2js');
