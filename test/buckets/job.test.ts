// The Kubernetes manifests in examples/: a real API server validates them, and their own commands check a real bucket.

import { generateKeyPairSync } from "node:crypto";
import { copyFileSync, cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { freePorts } from "../kafka/support/server-process.js";
import { scratch } from "../support/files.js";
import { runTool } from "../support/tools.js";
import { awsEnvironment, startMinio } from "./support/minio.js";
import { startProxy } from "./support/proxy.js";
import { start } from "./support/run.js";
import { tieredSample } from "./support/tiered.js";

const PARTITIONS = 40;

async function startApiServer() {
  const [client, peer, secure] = await freePorts(3);
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs1", format: "pem" });
  const home = scratch({ "key.pem": key, "tokens.csv": "token,admin,1,system:masters\n" });
  const [clientUrl, peerUrl] = [client, peer].map((port) => `http://127.0.0.1:${port}`);
  const flags = (values) => Object.entries(values).map(([name, value]) => `--${name}=${value}`);
  const servers = [
    start(
      "etcd",
      flags({
        "data-dir": join(home, "etcd"),
        "listen-client-urls": clientUrl,
        "advertise-client-urls": clientUrl,
        "listen-peer-urls": peerUrl,
        "initial-advertise-peer-urls": peerUrl,
        "initial-cluster": `default=${peerUrl}`,
      }),
    ),
    start(
      "kube-apiserver",
      flags({
        "etcd-servers": clientUrl,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": secure,
        "endpoint-reconciler-type": "none",
        "cert-dir": home,
        "token-auth-file": join(home, "tokens.csv"),
        "service-account-issuer": "https://127.0.0.1",
        "service-account-key-file": join(home, "key.pem"),
        "service-account-signing-key-file": join(home, "key.pem"),
        "service-cluster-ip-range": "10.0.0.0/24",
      }),
    ),
  ];
  onTestFinished(() => Promise.all(servers.map(({ kill, ended }) => kill() && ended)));
  const access = flags({
    server: `https://127.0.0.1:${secure}`,
    token: "token",
    "insecure-skip-tls-verify": true,
    "cache-dir": home,
  });
  const kubectl = (args, input) =>
    runTool("kubectl", [...access, ...args], { input, env: { KUBECONFIG: "/dev/null" } });
  await expect.poll(() => kubectl(["get", "namespace", "default"]).status, { timeout: 90_000, interval: 500 }).toBe(0);
  return kubectl;
}

/** The program as the Containerfile installs it. */
function imagePath() {
  const [, built, installed] = /^COPY --from=build \/source\/(\S+) \/usr\/local\/bin\/(\S+)$/m.exec(
    readFileSync("examples/Containerfile", "utf8"),
  );
  const bin = scratch();
  copyFileSync(built, join(bin, installed));
  return bin + delimiter + process.env.PATH;
}

const STATEFUL_SET = {
  apiVersion: "apps/v1",
  kind: "StatefulSet",
  metadata: { name: "kafka" },
  spec: {
    selector: { matchLabels: { app: "kafka" } },
    template: {
      metadata: { labels: { app: "kafka" } },
      spec: {
        containers: [{ name: "kafka", image: "kafka" }],
        volumes: ["data", "config"].map((name) => ({ name, emptyDir: {} })),
      },
    },
  },
};

it("is accepted by an API server, and its pods check a bucket though one is killed", async () => {
  const kubectl = await startApiServer();
  const manifest = readFileSync("examples/check-bucket.yml", "utf8");
  const dryRun = (text) =>
    kubectl(["apply", "--dry-run=server", "--validate=strict", "--output=json", "--filename=-"], text);
  expect(kubectl(["label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted"]).status).toBe(0);
  const accepted = dryRun(manifest);
  expect([accepted.status, accepted.stderr]).toEqual([0, ""]);
  expect(dryRun(manifest.replace("completionMode: Indexed", "completionMode: NonIndexed")).stderr).toContain(
    "requires indexed completion mode",
  );
  expect(kubectl(["create", "--filename=-"], JSON.stringify(STATEFUL_SET)).status).toBe(0);
  const gated = kubectl([
    "patch",
    "statefulset",
    "kafka",
    "--dry-run=server",
    "--output=json",
    "--patch-file=examples/segscan-gate.yml",
  ]);
  expect(JSON.parse(gated.stdout).spec.template.spec.initContainers).toMatchObject([{ name: "segscan-gate" }]);

  const sample = tieredSample("aiven-zstd");
  const first = dirname(sample.object(49));
  for (let partition = 1; partition < PARTITIONS; partition++)
    cpSync(first, join(dirname(first), String(partition)), { recursive: true });
  rmSync(sample.object(243));
  const minio = await startMinio();
  const proxy = await startProxy(minio.port);
  onTestFinished(proxy.stop);
  onTestFinished(minio.stop);
  minio.rclone("copy", "--transfers", "16", sample.bucket, "store:tiered");

  const [reports, PATH] = [scratch(), imagePath()];
  const [check, merge] = JSON.parse(accepted.stdout)
    .items.filter(({ kind }) => kind === "Job")
    .map(({ spec }) => spec);
  let pods = 0;
  const startPod = ({ template }, index) => {
    const [{ command, env = [] }] = template.spec.containers;
    // Kubernetes itself would rewrite these.
    expect(command.join()).not.toMatch(/\$[$(]/);
    const own = Object.fromEntries(
      env.map(({ name, value }) => [name, value.replace("BUCKET/PREFIX", "tiered/cluster-a")]),
    );
    const variables = {
      ...awsEnvironment(proxy.port),
      ...own,
      PATH,
      JOB_COMPLETION_INDEX: String(index),
      HOSTNAME: `pod-${pods++}`,
    };
    return start("env", [`--chdir=${reports}`, ...command], variables);
  };

  let killed = null;
  const listed = [];
  for (let index = 0; index < check.completions; index++) {
    const pod = startPod(check, index);
    proxy.faultFor = ({ path }) => {
      if (killed !== null || !path.endsWith(".log")) return;
      killed = index;
      pod.kill();
    };
    const { status, stderr } = await pod.ended;
    expect([status, stderr]).toEqual([killed === index ? null : 0, ""]);
    const requests = proxy.seen.splice(0);
    if (killed !== index)
      listed.push(new Set(requests.flatMap(({ isListing, path }) => (isListing && /\/\d+\/$/.test(path) ? path : []))));
  }
  const early = scratch();
  cpSync(reports, early, { recursive: true });
  expect((await startPod(merge).ended).stdout).toContain("missing-shard");
  cpSync(early, reports, { recursive: true });

  proxy.faultFor = () => undefined;
  proxy.seen.length = 0;
  expect((await startPod(check, killed).ended).status).toBe(0);
  listed.push(new Set(proxy.seen.flatMap(({ isListing, path }) => (isListing && /\/\d+\/$/.test(path) ? path : []))));
  // Each partition was listed by its own shard, and by no other.
  expect(listed.flatMap((paths) => [...paths])).toHaveLength(PARTITIONS);
  const merged = await startPod(merge).ended;
  expect([merged.status, merged.stdout.replace(/\s+/g, " ")]).toEqual([
    1,
    expect.stringMatching(/ Lost: offsets 243 to 294/),
  ]);
  expect(merged.stdout).toMatch(/^DAMAGED: Damage in 1 of 40 remote partitions\.\n/);
  expect(merged.stdout).not.toContain("missing-shard");
  expect(readdirSync(reports).filter((name) => !name.startsWith("run-"))).toEqual([]);
});
