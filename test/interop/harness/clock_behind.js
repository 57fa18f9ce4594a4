// Loaded before Azurite, so that every blob seems to have been written 60 days ago.
const now = () => RealDate.now() - 60 * 86400 * 1000;
const RealDate = Date;
globalThis.Date = new Proxy(RealDate, {
  construct: (_, parts) => (parts.length ? new RealDate(...parts) : new RealDate(now())),
  get: (_, name) => (name === "now" ? now : RealDate[name]),
});

// Its replies still give the true time, since laketune counts a file's age by the store's own clock.
const response = require("http").ServerResponse.prototype;
const setHeader = response.setHeader;
response.setHeader = function (name, value) {
  return setHeader.call(this, name, name.toLowerCase() === "date" ? new RealDate().toUTCString() : value);
};
