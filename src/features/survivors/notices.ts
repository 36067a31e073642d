// What a plan has to tell its reader, in three grades.

/** Each code's sentence, from its facts. */
export type Wording = Readonly<Record<string, (facts: never) => string>>;

/** Its other fields depend on its code. */
export interface Notice {
  code: string;
  message: string;
  [fact: string]: unknown;
}

export interface NoticeLists {
  /** Nothing is written while there is one. */
  obstacles: Notice[];
  /** Nothing is written unless they are accepted. */
  losses: Notice[];
  cautions: Notice[];
}

type Add<Table extends Wording> = <Code extends keyof Table & string>(
  code: Code,
  ...facts: Parameters<Table[Code]>
) => void;

export interface Notices<Table extends Wording> {
  lists: NoticeLists;
  obstacle: Add<Table>;
  loss: Add<Table>;
  caution: Add<Table>;
}

export function newNotices<Table extends Wording>(wording: Table): Notices<Table> {
  const lists: NoticeLists = { obstacles: [], losses: [], cautions: [] };
  const addTo =
    (list: Notice[]): Add<Table> =>
    (code, ...[facts]) =>
      void list.push({
        code,
        ...(facts as object | undefined),
        message: (wording[code] as Wording[string])(facts as never),
      });
  return { lists, obstacle: addTo(lists.obstacles), loss: addTo(lists.losses), caution: addTo(lists.cautions) };
}

export function isBlocked({ obstacles, losses }: NoticeLists, acceptLoss = false): boolean {
  return obstacles.length > 0 || (losses.length > 0 && !acceptLoss);
}
