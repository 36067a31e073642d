// What a plan has to tell its reader, in three grades.

/** Each code's sentence, from its facts. A command may follow it. */
export type Wording = Readonly<Record<string, (facts: never) => string | { message: string; command: string }>>;

/** Its other fields depend on its code. */
export interface Notice {
  code: string;
  message: string;
  command?: string;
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
    (code, ...[facts]) => {
      const text = (wording[code] as Wording[string])(facts as never);
      list.push({ code, ...(facts as object | undefined), ...(typeof text === "string" ? { message: text } : text) });
    };
  return { lists, obstacle: addTo(lists.obstacles), loss: addTo(lists.losses), caution: addTo(lists.cautions) };
}

export function isBlocked({ obstacles, losses }: NoticeLists, acceptLoss = false): boolean {
  return obstacles.length > 0 || (losses.length > 0 && !acceptLoss);
}

export type WithCommand = Required<Pick<Notice, "message" | "command">>;
