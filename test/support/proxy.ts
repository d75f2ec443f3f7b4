// Stands between the library and a test's own server, and can lose the server's answers or lead to another server.
import { once } from "node:events"
import { connect, createServer } from "node:net"
import { onTestFinished } from "vitest"

export const startProxy = async (port) => {
  const sockets = new Set()
  const proxy = {
    port,
    isSilent: false,
    /** Given what the client sent, whether to hang up instead of passing on the answer. */
    losesAnswerTo: () => false,
    hangUp: () => sockets.forEach((socket) => socket.destroy())
  }
  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ port: proxy.port, host: "127.0.0.1", noDelay: true })
    let isDoomed = false
    for (const [socket, other] of [
      [client, server],
      [server, client]
    ]) {
      sockets.add(socket)
      socket.on("error", () => {}).on("close", () => (sockets.delete(socket), other.destroySoon()))
    }
    client.on("data", (data) => {
      isDoomed ||= proxy.losesAnswerTo(data.toString("latin1"))
      server.write(data)
    })
    server.on("data", (data) => (isDoomed ? client.destroy() : proxy.isSilent || client.write(data)))
  }).listen(0, "127.0.0.1")
  await once(listener, "listening")
  onTestFinished(() => void listener.close())
  return Object.assign(proxy, { url: `postgres://tester@127.0.0.1:${listener.address().port}/postgres` })
}
