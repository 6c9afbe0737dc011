import * as z from 'zod';
import { buildStrictObject, suggestChoice } from '../../core/config-schemas.ts';
import { UsageError } from '../../core/errors.ts';
import { listRelations, loadRelationColumns, selectAccountRelations } from '../../operations/schema-description.ts';
import { loadWarehouseSchema } from '../../pipeline/catalog.ts';
import { limitRows } from './result-limits.ts';
import { buildAnalysisContext, defineTool } from './tool.ts';

export const schemaTool = defineTool({
  name: 'schema',
  description: 'The tables and views with their descriptions. With `table`, the columns of one of them.',
  inputSchema: buildStrictObject({ table: z.string().optional().describe('the name of a table or view') }),
  async execute({ table }, context) {
    const { deployment, reader, accountId } = context;
    const allRelations = listRelations(await loadWarehouseSchema(deployment, reader.dialect));
    const relations =
      accountId === undefined
        ? allRelations
        : await reader.read((session) => selectAccountRelations(allRelations, buildAnalysisContext(context, session)));
    if (table === undefined) {
      const { rows, isTruncated } = await limitRows(relations.map(({ columns: _, ...relation }) => relation));
      return JSON.stringify({ tables: rows, isTruncated });
    }
    const relation = relations.find(({ name }) => name === table);
    if (!relation) {
      const names = relations.map(({ name }) => name);
      throw new UsageError(`There is no table or view "${table}".`, suggestChoice(table, names));
    }
    const columns = await reader.read((session) =>
      loadRelationColumns(relation, buildAnalysisContext(context, session)),
    );
    return JSON.stringify({ ...relation, columns });
  },
});
