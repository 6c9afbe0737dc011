import type { Note } from '../../../analytics/analysis.ts';
import { Card, Notes } from '../../dashboard/components/card.tsx';
import { DataTable, type TableColumn } from '../../dashboard/components/data-table.tsx';

/** Returns the `notes` that `shownNotes` lacks, so that a warning about the totals is not repeated in every card. */
export const listNewNotes = (notes: Note[], shownNotes: Note[]): Note[] =>
  notes.filter(({ message }) => !shownNotes.some((note) => note.message === message));

interface TableCardProps<Row> {
  title: string;
  columns: TableColumn<Row>[];
  table: { rows: Row[]; notes: Note[] };
  shownNotes: Note[];
}

/** Renders nothing for a table without rows. */
export function TableCard<Row extends object>({ title, columns, table, shownNotes }: TableCardProps<Row>) {
  if (table.rows.length === 0) return null;
  return (
    <Card title={title}>
      <DataTable label={title} columns={columns} rows={table.rows} emptyText="" />
      <Notes notes={listNewNotes(table.notes, shownNotes)} />
    </Card>
  );
}
