/** Text that the build writes to build/: WASM as base64, and bundled programs as source. */
declare module "#embedded/*" {
  const text: string;
  export default text;
}
