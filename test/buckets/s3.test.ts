import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { BrokerLog } from "../../bench/broker-log.js";
import { batchesOf, LARGE as LARGE_BATCHES, seededRandom } from "../../bench/data.js";
import { urlOf } from "../../src/node/s3/settings.js";
import { Random } from "../fuzz/random.js";
import { flipBit } from "../support/damage.js";
import { CLI, editFile, logName, scratch, segscan } from "../support/files.js";
import { ACCESS_KEY, awsEnvironment, SECRET_KEY, startMinio } from "./support/minio.js";
import { startProxy } from "./support/proxy.js";
import { start } from "./support/run.js";
import { READABLE, tieredSample } from "./support/tiered.js";

const LOGS = resolve("test/fixtures/kafka-4.4/logs");
const ORDERS = "s3://data/logs/orders-0";
const MIB = 1024 * 1024;

let minio;
let proxy;
let home;
beforeAll(async () => {
  minio = await startMinio();
  home = mkdtempSync(join(tmpdir(), "segscan-test-"));
  minio.rclone("copy", LOGS, "store:data/logs");
});
afterAll(async () => {
  await minio?.stop();
  rmSync(home, { recursive: true });
});
beforeEach(async () => {
  proxy = await startProxy(minio.port);
});
afterEach(() => {
  expect(proxy.seen.filter(({ method }) => method !== "GET" && method !== "HEAD")).toEqual([]);
  proxy.stop();
});

const run = (args, env) => start(process.execPath, [CLI, ...args], { ...awsEnvironment(proxy.port), ...env }).ended;

async function check(args, env) {
  const { status, stdout, stderr } = await run(["check", "--json", ...[args].flat()], env);
  const report = JSON.parse(stdout || JSON.stringify({ findings: [], partitions: [] }));
  const findings = [report, ...report.partitions]
    .flatMap((holder) => holder.findings)
    .filter(({ severity }) => severity !== "info");
  return { status, stderr, report, findings };
}

/** Both runs print the same, but for where the files are. */
async function expectSame(argsFor, directory, prefix) {
  const plain = ({ status, stdout, stderr }, root) => [
    status,
    ...[stdout, stderr].map((text) => text.replaceAll(root, "ROOT").replace(/\s+/g, " ")),
  ];
  const fromDisk = segscan(argsFor(directory));
  expect(fromDisk.stdout).not.toBe("");
  expect(plain(await run(argsFor(prefix)), prefix)).toEqual(plain(fromDisk, directory));
}

describe("gives the result that the same files give on a disk", () => {
  it.each([
    [(root) => ["check", root, "--deep", "--json"]],
    [(root) => ["check", `${root}/orders-0/`]],
    [(root) => ["dump", root, "--committed", "--json"]],
    [(root) => ["explain", `${root}/orders-0`, "--offset", "100"]],
    [(root) => ["dump-log", "--files", `${root}/orders-0/${logName(0)}`]],
    [(root) => ["groups", root, "--json"]],
    [(root) => ["transactions", root, "--json"]],
    [(root) => ["metadata", root, "--json"]],
    [(root) => ["compare", `${root}/orders-0`, join(home, "orders-0")]],
  ])("in a log directory (%#)", (argsFor) => {
    execFileSync("cp", ["-r", join(LOGS, "orders-0"), home]);
    return expectSame(argsFor, LOGS, "s3://data/logs");
  });

  it.each([...READABLE, "aiven-encrypted"])("in the tiered sample %s, whole and damaged", async (name) => {
    const sample = tieredSample(name);
    for (const isDamaged of [false, true]) {
      if (isDamaged) {
        rmSync(sample.object(97));
        truncateSync(sample.object(243), 1000);
        editFile(sample.object(388), flipBit(1200, 4));
      }
      minio.rclone("sync", "--checksum", sample.root, `store:data/${name}`);
      for (const argsFor of [
        (root) => ["check", `${root}/logs`, "--remote", `${root}/bucket`, "--json"],
        (root) => ["check", `${root}/bucket`],
        (root) => [
          "dump",
          sample.partition.replace(sample.root, root),
          "--remote",
          `${root}/bucket`,
          "--committed",
          "--json",
        ],
      ])
        await expectSame(argsFor, sample.root, `s3://data/${name}`);
    }
    const mixed = await check([sample.logs, "--remote", `s3://data/${name}/bucket`, "--quick"]);
    expect(mixed.findings.map(({ code }) => code)).toEqual(["missing-object", "cut-object"]);
  });

  it("in archives, under odd names, and over several pages", async () => {
    const root = scratch(
      Object.fromEntries(
        Array.from({ length: 1100 }, (_, at) => [`a b+c&%é/t-0/${logName(at, ".snapshot.deleted")}`, "x"]),
      ),
    );
    writeFileSync(join(root, "a b+c&%é/t-0", logName(5000)), "damage".repeat(100));
    execFileSync("tar", ["-czf", join(root, "logs.tgz"), "-C", LOGS, "orders-0"]);
    execFileSync("zip", ["-qr", join(root, "logs.zip"), "orders-0"], { cwd: LOGS });
    minio.rclone("copy", "--transfers", "16", root, "store:data/odd");
    for (const path of ["a b+c&%é", "logs.tgz", "logs.zip/orders-0"])
      await expectSame((at) => ["check", `${at}/${path}`, "--json"], root, "s3://data/odd");
  });

  it("when a third of all requests fail", async () => {
    const random = new Random("faults");
    const faults = [
      "reset",
      "cut",
      { status: 500, code: "InternalError" },
      { status: 503, code: "SlowDown" },
      { status: 429, body: "slow down" },
    ];
    const tries = new Map();
    proxy.faultFor = ({ path }) =>
      tries.set(path, (tries.get(path) ?? 0) + 1).get(path) < 6 && random.below(3) === 0
        ? random.pick(faults)
        : undefined;
    await expectSame((root) => ["check", root, "--json"], LOGS, "s3://data/logs");
  });
});

describe("an object that cannot be read", () => {
  it.each([
    [{ status: 403, code: "AccessDenied" }, "The store denies access"],
    [{ status: 403, code: "InvalidObjectState" }, "archive storage class"],
    [{ status: 404, code: "NoSuchKey" }, "No such file"],
    [{ status: 200, body: "x", headers: { etag: '"other"' } }, "replaced while it was being read"],
  ])("is a finding, and the run goes on (%#)", async (fault, words) => {
    proxy.faultFor = ({ path }) => (path.endsWith(`orders-0/${logName(0)}`) ? fault : undefined);
    const { status, findings, report } = await check(ORDERS);
    expect([status, report.partitions[0].segments.length]).toEqual([2, 2]);
    expect(findings).toMatchObject([
      { code: "unreadable-file", file: logName(0), message: expect.stringContaining(words) },
    ]);
  });

  it("is not called missing or lost in a tiered partition", async () => {
    const sample = tieredSample("aiven-zstd");
    minio.rclone("copy", sample.bucket, "store:data/denied");
    for (const isDenied of [/0145-.*log$/, /0145-.*manifest$/, /0145-.*indexes$/, /\/0\/$/, /payments-[^/]*\/$/]) {
      proxy.faultFor = ({ path }) => (isDenied.test(path) ? { status: 403, code: "AccessDenied" } : undefined);
      for (const args of [[sample.logs, "--remote", "s3://data/denied"], ["s3://data/denied"]]) {
        const { status, findings } = await check(args);
        expect([status, findings.filter(({ lostOffsets }) => lostOffsets)], `${isDenied}`).toEqual([2, []]);
      }
    }
  });

  it("gives up on a server that is down, once, and takes no web page for a listing", async () => {
    proxy.faultFor = () => "reset";
    expect(await check(ORDERS)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/request to 127.0.0.1:\d+ failed.*ECONNRESET/),
    });
    expect(proxy.seen.length).toBeLessThan(16);
    proxy.faultFor = () => ({ status: 200, body: "<html><body>Log in</body></html>" });
    expect((await check("s3://data")).stderr).toContain("not a whole S3 listing");
  });
});

describe("a large segment", () => {
  const [LARGE, SEGMENT_BYTES] = ["s3://data/large/t-0", 48 * MIB];
  beforeAll(() => {
    const directory = join(home, "t-0");
    mkdirSync(directory);
    new BrokerLog(batchesOf(LARGE_BATCHES), 1.7e12, seededRandom(1)).writeSegment(directory, SEGMENT_BYTES);
    minio.rclone("copy", directory, "store:data/large/t-0");
  });
  it.each([["node22"], ["node24"], ["bun"], ["deno", "run", "-A"]])("is read under %s", async (runtime, ...flags) => {
    const args = [...flags, resolve("dist/segscan-standalone.cjs"), "check", LARGE];
    const { status, stderr } = await start(runtime, args, awsEnvironment(proxy.port)).ended;
    expect([status, stderr]).toEqual([0, ""]);
  });

  const fetchedBytes = () =>
    proxy.seen.reduce((sum, { path, sentBytes }) => sum + (path.endsWith(".log") ? sentBytes : 0), 0);

  it("is fetched once, in many ranges at a time", async () => {
    proxy.delayMs = 30;
    const { status, report } = await check(LARGE);
    expect([status, fetchedBytes(), proxy.mostInFlight > 4]).toEqual([0, report.partitions[0].sizeBytes, true]);
    expect(proxy.seen.filter(({ path }) => path.endsWith(".log")).length).toBeLessThan(SEGMENT_BYTES / (4 * MIB) + 6);
  });

  it("is fetched only near the offsets that are asked for", async () => {
    const dumped = await run(["dump", LARGE, "--from-offset", "100000", "--to-offset", "100009"]);
    const explained = await run(["explain", LARGE, "--offset", "100000"]);
    expect([dumped.stdout.trim().split("\n").length, explained.status, fetchedBytes() < 3 * MIB]).toEqual([
      10,
      0,
      true,
    ]);
  });

  it("is never read as a mixture of two versions", async () => {
    const path = join(home, "t-0", logName(0));
    let requests = 0;
    proxy.faultFor = ({ path: key }) => {
      if (!key.endsWith(".log") || ++requests !== 3) return;
      writeFileSync(path, flipBit(40 * MIB)(readFileSync(path)));
      minio.rclone("copyto", path, `store:data/large/t-0/${logName(0)}`);
    };
    expect(await run(["dump", LARGE, "--batches"])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("replaced while it was being read"),
    });
  });
});

describe("settings", () => {
  const NO_KEYS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
  const regions = () => [...new Set(proxy.seen.splice(0).map(({ headers }) => headers.authorization.split("/")[2]))];

  it("come from a profile, and then from the variables", async () => {
    const root = scratch({
      config: `[profile ops]\nregion = eu-north-1\nservices = own\n\n[services own]\ns3 =\n  endpoint_url = http://localhost:${proxy.port}\n`,
      credentials: `[ops]\naws_access_key_id = ${ACCESS_KEY}\naws_secret_access_key = ${SECRET_KEY}\n`,
    });
    const files = { AWS_CONFIG_FILE: join(root, "config"), AWS_SHARED_CREDENTIALS_FILE: join(root, "credentials") };
    const env = { ...files, AWS_ENDPOINT_URL: undefined, AWS_PROFILE: "ops" };
    expect([await check(ORDERS, { ...env, ...NO_KEYS }), regions()]).toMatchObject([
      { status: 0, stderr: "" },
      ["eu-north-1"],
    ]);
    const overridden = await check(ORDERS, { ...env, AWS_DEFAULT_REGION: "sa-east-1", AWS_SECRET_ACCESS_KEY: "wrong" });
    expect([overridden.stderr, regions()]).toEqual([
      expect.stringContaining("Is the secret key right?"),
      ["sa-east-1"],
    ]);
    expect((await check(ORDERS, { ...files, AWS_PROFILE: "typo" })).stderr).toContain("no AWS profile named typo");
  });

  it("trust the certificates of AWS_CA_BUNDLE, and no others", async () => {
    const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(home, name));
    const names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
    execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...names], {
      stdio: "ignore",
    });
    const secure = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (socket) =>
      pipeline(socket, connect(proxy.port, "127.0.0.1"), socket, () => undefined),
    ).listen(0, "127.0.0.1");
    await once(secure, "listening");
    onTestFinished(() => void secure.close());
    const env = { AWS_ENDPOINT_URL: `https://127.0.0.1:${secure.address().port}` };
    expect((await check("s3://data/logs", env)).stderr).toContain("AWS_CA_BUNDLE names the certificates");
    expect(await check("s3://data/logs", { ...env, AWS_CA_BUNDLE: cert })).toMatchObject({ status: 0, stderr: "" });
  });

  it("name AWS's own hosts", () => {
    const urls = [
      ["eu-west-1", "logs"],
      ["eu-west-1", "logs.example"],
      ["cn-north-1", "logs"],
    ].map(([region, bucket]) => urlOf({ endpoint: null, isPathStyle: false }, region, bucket).href);
    expect(urls).toEqual([
      "https://logs.s3.eu-west-1.amazonaws.com/",
      "https://s3.eu-west-1.amazonaws.com/logs.example/",
      "https://logs.s3.cn-north-1.amazonaws.com.cn/",
    ]);
  });

  it("follow a bucket to its region", async () => {
    const moved = { status: 301, code: "PermanentRedirect", headers: { "x-amz-bucket-region": "ap-south-1" } };
    proxy.faultFor = ({ headers }) => (headers.authorization.includes("/ap-south-1/") ? undefined : moved);
    expect([(await check(ORDERS)).status, regions()]).toEqual([0, ["us-east-1", "ap-south-1"]]);
  });

  it.each([
    [ORDERS, NO_KEYS, "No AWS credentials"],
    [ORDERS, { AWS_ACCESS_KEY_ID: "nobody" }, "does not know this access key"],
    [ORDERS, { AWS_ENDPOINT_URL: "127.0.0.1:9" }, "must be a URL"],
    ["s3://absent/logs", {}, "no such bucket"],
    ["s3://data/typo", {}, "No such file"],
    ["s3://", {}, "Give s3://BUCKET"],
  ])("name what is wrong in one line: %s (%#)", async (path, env, words) => {
    expect(await check(path, env)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(`^segscan: [^\n]*${words}[^\n]*\n$`),
    });
  });

  it("print no secret, though the store quotes the request", async () => {
    proxy.faultFor = ({ isListing }) => (isListing ? undefined : { status: 400, code: "InvalidToken" });
    const env = {
      AWS_SESSION_TOKEN: "token-never-printed",
      AWS_ENDPOINT_URL: `http://user:never-printed@127.0.0.1:${proxy.port}`,
    };
    const { stdout, stderr } = await run(["check", ORDERS, "--json"], env);
    expect([stdout + stderr, proxy.seen.length > 0]).toEqual([expect.not.stringContaining("never-printed"), true]);
    expect(stdout + stderr).toContain("HTTP 400");
  });
});

it("is a path in the library, from import and from require", async () => {
  const body = `(async () => { let n = 0; for await (const _ of node.readPartition("${ORDERS}")) if (++n === 5) break;
    console.log(n, (await node.checkPaths(["${ORDERS}"])).verdict); })()`;
  for (const load of [`await import("./dist/esm/node.js")`, `require("./dist/cjs/node.js")`]) {
    const args = ["-e", `(async () => { const node = ${load}; ${body} })()`];
    expect(await start(process.execPath, args, awsEnvironment(proxy.port)).ended).toEqual({
      status: 0,
      stdout: "5 healthy\n",
      stderr: "",
    });
  }
});
