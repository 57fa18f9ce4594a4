// Loaded before Azurite, to set its clock 60 days back.
const now = () => RealDate.now() - 60 * 86400 * 1000;
const RealDate = Date;
globalThis.Date = new Proxy(RealDate, {
  construct: (_, parts) => (parts.length ? new RealDate(...parts) : new RealDate(now())),
  get: (_, name) => (name === "now" ? now : RealDate[name]),
});
