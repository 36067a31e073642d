// Who can connect to the rebuilt cluster, where its ACLs or users have not survived.

import type { ServerConfig } from "../../format/files/server-config.js";
import type { ClusterImage } from "../../state/metadata/image.js";
import type { Notes } from "./wording.js";

/** `open`: no authorizer. `allow-all`: one that allows what has no ACL. `super-users`: one that denies it. */
export type Access = "unknown" | "open" | "allow-all" | "super-users";

function accessOf({ values }: ServerConfig): Access {
  if (!values.get("authorizer.class.name")) return "open";
  return values.get("allow.everyone.if.no.acl.found")?.toLowerCase() === "true" ? "allow-all" : "super-users";
}

export function noteAccess(
  { acls, credentials }: ClusterImage,
  hasCopy: boolean,
  configs: readonly ServerConfig[],
  notes: Notes,
): void {
  const brokers = configs.filter(({ isBroker }) => isBroker);
  // The laxest broker decides what a client can do.
  const access =
    (["open", "allow-all", "super-users"] as const).find((kind) =>
      brokers.some((config) => accessOf(config) === kind),
    ) ?? "unknown";
  const superUsers = [...new Set(brokers.flatMap(({ values }) => values.get("super.users")?.split(";") ?? []))].filter(
    Boolean,
  );
  if (!hasCopy || (acls.size === 0 && access !== "open"))
    notes.caution("no-acls", { hasCopy, access, superUsers, hasUsers: credentials.size > 0 });
  const usesScram = configs.some(({ values }) =>
    ["sasl.mechanism.inter.broker.protocol", "sasl.mechanism.controller.protocol"].some((key) =>
      values.get(key)?.startsWith("SCRAM"),
    ),
  );
  if (usesScram && credentials.size === 0) notes.caution("nodes-need-scram");
}
