// A broker with a listener for each way of logging in, and the `client.properties` for each.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Broker, brokerHome, type Properties, startKraftNode, writeProperties } from "./broker.js";
import { runTools } from "./run-tools.js";
import { freePorts, LOOPBACK } from "./server-process.js";

export interface SecureBroker extends Broker {
  /** SASL over TLS, and TLS with a client's certificate. */
  sasl: string;
  tls: string;
  directory: string;
  clientConfig(name: string, properties: Properties): string;
}

export const STORE_PASSWORD = "changeit";

/** One self-signed key serves the broker and its clients, in every format that they take. */
function makeKeys(directory: string): void {
  const run = (line: string): void => void execFileSync("sh", ["-c", line], { cwd: directory, stdio: "pipe" });
  run(
    `openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=test -addext subjectAltName=IP:${LOOPBACK}`,
  );
  run(`openssl pkcs12 -export -in cert.pem -inkey key.pem -name test -out keys.p12 -passout pass:${STORE_PASSWORD}`);
  run(
    `openssl pkcs8 -topk8 -in key.pem -out locked.pem -passout pass:${STORE_PASSWORD} && cat locked.pem cert.pem > keys.pem`,
  );
  for (const type of ["JKS", "PKCS12"])
    run(
      `keytool -importcert -noprompt -file cert.pem -keystore trust.${type} -storetype ${type} -storepass ${STORE_PASSWORD}`,
    );
  run(
    `keytool -importkeystore -srckeystore keys.p12 -srcstorepass ${STORE_PASSWORD} -destkeystore keys.jks -deststoretype JKS -deststorepass ${STORE_PASSWORD}`,
  );
}

export const jaas = (module: string, options: string): string =>
  `org.apache.kafka.common.security.${module} required ${options};`;

export async function startSecureBroker(config: Properties = {}): Promise<SecureBroker> {
  const home = brokerHome();
  const [port, controllerPort, saslPort, tlsPort] = await freePorts(4);
  const [sasl, tls] = [`${LOOPBACK}:${saslPort}`, `${LOOPBACK}:${tlsPort}`];
  makeKeys(home.path);
  const listeners = `PLAINTEXT://${LOOPBACK}:${port},CONTROLLER://${LOOPBACK}:${controllerPort},SASL_SSL://${sasl},SSL://${tls}`;
  const broker = await startKraftNode(
    home,
    { id: 1, roles: "broker,controller", listeners, port, controllerPort },
    {
      "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL",
      "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
      "listener.name.sasl_ssl.plain.sasl.jaas.config": jaas("plain.PlainLoginModule", 'user_bob="a \\"b\\"; c=d"'),
      "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": jaas("scram.ScramLoginModule", ""),
      "listener.name.ssl.ssl.client.auth": "required",
      "ssl.keystore.location": join(home.path, "keys.jks"),
      "ssl.keystore.password": STORE_PASSWORD,
      "ssl.truststore.type": "PEM",
      "ssl.truststore.certificates": readFileSync(join(home.path, "cert.pem"), "utf8").replaceAll("\n", " "),
      ...config,
    },
  );
  await runTools([
    `kafka-configs --bootstrap-server ${broker.bootstrap} --alter --user carol --add-config 'SCRAM-SHA-512=[password=secret]'`,
  ]);
  return {
    ...broker,
    sasl,
    tls,
    directory: home.path,
    clientConfig: (name, properties) => writeProperties(join(home.path, `${name}.properties`), properties),
  };
}
