// Tables of records and of batches.

import type { ComponentChildren, JSX } from "preact";

export const RECORD_COLUMNS = ["Offset", "Time", "Key", "Value", "Headers"];

export function Table({
  kind,
  columns,
  children,
}: {
  kind: string;
  columns: readonly string[];
  children: ComponentChildren;
}): JSX.Element {
  return (
    <table class={`rows ${kind}`}>
      <thead>
        <tr>
          {columns.map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

/** Its first cell is the button that opens it. */
export function OpeningRow(props: {
  id: string;
  cells: readonly string[];
  isMarked?: boolean;
  onOpen(): void;
}): JSX.Element {
  const {
    id,
    cells: [first, ...cells],
    isMarked = false,
    onOpen,
  } = props;
  return (
    <tr class={isMarked ? "selected" : undefined} aria-current={isMarked}>
      <td>
        <button type="button" id={id} class="link" onClick={onOpen}>
          {first || "?"}
        </button>
      </td>
      {cells.map((cell, column) => (
        <td key={column} title={cell}>
          {cell}
        </td>
      ))}
    </tr>
  );
}
