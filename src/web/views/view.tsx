// The bar of views, and the one that is shown.

import type { JSX } from "preact";
import { go, keyOf, type Route } from "../navigation.js";
import { useSession } from "../session.js";
import { AnswerView } from "./answer.js";
import { LogView } from "./log.js";
import { OverviewView } from "./overview.js";
import { PartitionView } from "./partition.js";
import { RecordView } from "./record.js";
import { RepairView } from "./repair.js";
import { SearchView } from "./search.js";
import { SegmentView } from "./segment.js";
import { StartsView } from "./starts.js";

const LABELS = {
  check: "Check",
  search: "Search",
  starts: "Will it start?",
  groups: "Groups",
  transactions: "Transactions",
  topics: "Topics",
  usage: "Disk usage",
  replicas: "Replicas",
  repair: "Repair",
} as const;

/** Routes with one identity are one view, so paging through it leaves the focus where it is. */
export function identityOf(route: Route): string {
  return keyOf([
    route.view,
    "path" in route && route.path,
    "segment" in route && route.segment,
    "place" in route && route.place,
  ]);
}

function Body({ route }: { route: Route }): JSX.Element {
  switch (route.view) {
    case "check":
      return <OverviewView />;
    case "search":
      return <SearchView />;
    case "starts":
      return <StartsView />;
    case "repair":
      return <RepairView />;
    case "partition":
      return <PartitionView {...route} />;
    case "log":
      return <LogView {...route} />;
    case "segment":
      return <SegmentView {...route} />;
    case "record":
      return <RecordView {...route} />;
    default:
      return <AnswerView question={route.view} />;
  }
}

export function View({ route }: { route: Route }): JSX.Element {
  const { hasBatches, starts, questions, verdict } = useSession().overview;
  const views = [
    "check",
    ...(hasBatches ? (["search"] as const) : []),
    ...(starts.length > 0 ? (["starts"] as const) : []),
    ...questions,
    ...(verdict === "damaged" ? (["repair"] as const) : []),
  ] as const;
  return (
    <>
      <nav class="tabs" aria-label="Views">
        {views.map((view) => (
          <button key={view} type="button" aria-current={view === route.view && "page"} onClick={() => go({ view })}>
            {LABELS[view]}
          </button>
        ))}
      </nav>
      <main>
        <Body key={identityOf(route)} route={route} />
      </main>
    </>
  );
}
