// Preloaded into each peer. The peers listen on every interface and have no
// option against it, so this binds them to loopback and reports the port.
const { Server } = require("node:net");

// listen() with a host binds later, after a lookup, and some peers read their
// port at once. So the address is replaced one step below it.
const bind = Server.prototype._listen2;
Server.prototype._listen2 = function (_address, port, _family, ...rest) {
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};

const listen = Server.prototype.listen;
Server.prototype.listen = function (...args) {
  this.prependOnceListener("listening", () => {
    const { address, port } = this.address();
    if (address !== "127.0.0.1") throw new Error(`a peer listens on ${address}`);
    console.log(`loopback ${address}:${port}`);
  });
  return listen.apply(this, args);
};
if (!bind) throw new Error("this Node cannot be confined to loopback");
