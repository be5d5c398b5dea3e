import { Box, Button, Table, VisuallyHidden } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import type { ReactNode } from 'react';
import { count } from './text.js';

/** More than a page of any list that the server pages. A row takes a few milliseconds to draw. */
const FIRST_ROWS = 100;

export interface Column<T> {
  title: string;
  /** Shown in place of `title`, such as a button that sorts. */
  header?: ReactNode;
  /** The title is for screen readers only, as over a column of buttons. */
  untitled?: boolean;
  align?: 'right';
  width?: number | string;
  cell: (row: T) => ReactNode;
}

interface DataTableProps<T> {
  /** The table's name for screen readers. */
  label: string;
  rows: readonly T[];
  keyOf: (row: T, index: number) => string | number;
  /** `false` leaves a column out. */
  columns: readonly (Column<T> | false)[];
  /** Shown in place of a table with no rows. */
  empty?: ReactNode;
  /** How many rows are shown until the reader asks for the rest. */
  first?: number;
}

export function DataTable<T>({
  label,
  rows,
  keyOf,
  columns,
  empty,
  first = FIRST_ROWS,
}: DataTableProps<T>): ReactNode {
  const [all, { toggle }] = useDisclosure();
  if (rows.length === 0) return empty;
  const shown = columns.filter((column) => column !== false);
  return (
    // It takes the focus, so that a keyboard can scroll a table that is too wide.
    <Box role="group" aria-label={label} tabIndex={0} pos="relative" style={{ overflowX: 'auto' }}>
      <Table aria-label={label} highlightOnHover verticalSpacing={8}>
        <Table.Thead>
          <Table.Tr>
            {shown.map(({ title, header, untitled, align, width }) => (
              <Table.Th key={title} scope="col" ta={align} w={width} c="dimmed" fz="xs" fw={600}>
                {untitled ? <VisuallyHidden>{title}</VisuallyHidden> : (header ?? title)}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.slice(0, all ? undefined : first).map((row, index) => (
            <Table.Tr key={keyOf(row, index)}>
              {shown.map(({ title, align, cell }) => (
                <Table.Td key={title} ta={align} maw={420}>
                  {cell(row)}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
      {rows.length > first && (
        <Button variant="default" size="xs" m="xs" aria-expanded={all} onClick={toggle}>
          {all ? 'Show fewer' : `Show ${count(rows.length - first)} more`}
        </Button>
      )}
    </Box>
  );
}
