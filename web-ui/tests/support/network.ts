/** A relay on loopback between a browser and a grid, which can be slow, stall and break. */

import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

interface Address {
  url: string;
  token: string;
}

/** How much of one direction may be under way before its sender has to wait. */
const WINDOW_BYTES = 1 << 20;

export class Network {
  url = "";
  readonly #grid: Address;
  readonly #server = createServer({ allowHalfOpen: true }, (browser) => this.#accept(browser));
  readonly #sockets = new Set<Socket>();
  #latency = 0;
  #bytesPerSecond = Number.POSITIVE_INFINITY;
  #bytesUntilCut = Number.POSITIVE_INFINITY;
  #lostAnswer?: RegExp;
  #isStalled = false;
  #isCut = false;

  private constructor(grid: Address) {
    this.#grid = grid;
  }

  static async before(grid: Address): Promise<Network> {
    const network = new Network(grid);
    await once(network.#server.listen(0, "127.0.0.1"), "listening");
    const { port } = network.#server.address() as AddressInfo;
    network.url = `${new URL(grid.url).protocol}//127.0.0.1:${port}`;
    return network;
  }

  get token(): string {
    return this.#grid.token;
  }

  /** Of a round trip: each direction takes half. */
  latency(milliseconds: number): void {
    this.#latency = milliseconds;
  }

  /** For each direction of each connection. */
  throttle(bytesPerSecond: number): void {
    this.#bytesPerSecond = bytesPerSecond;
  }

  /** Connections stay open, and carry nothing until `mend`. */
  stall(): void {
    this.#isStalled = true;
  }

  /** Breaks the open connections, and each new one until `mend`. */
  cut(): void {
    this.#isCut = true;
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Cuts once so many more bytes have passed, in both directions together. */
  cutAfter(bytes: number): void {
    this.#bytesUntilCut = bytes;
  }

  /** Cuts in place of the first answer that matches, so that its request has had its effect. */
  cutAtAnswer(answer: RegExp): void {
    this.#lostAnswer = answer;
  }

  /** Ends every fault, and the latency and the throttle too. */
  mend(): void {
    this.#latency = 0;
    this.#bytesPerSecond = this.#bytesUntilCut = Number.POSITIVE_INFINITY;
    this.#lostAnswer = undefined;
    this.#isStalled = this.#isCut = false;
  }

  async close(): Promise<void> {
    this.cut();
    await once(this.#server.close(), "close");
  }

  #accept(browser: Socket): void {
    if (this.#isCut) {
      browser.destroy();
      return;
    }
    const port = Number(new URL(this.#grid.url).port);
    const server = connect({ host: "127.0.0.1", port, allowHalfOpen: true });
    this.#relay(browser, server, false);
    this.#relay(server, browser, true);
  }

  #relay(from: Socket, to: Socket, isAnswer: boolean): void {
    let queue = Promise.resolve();
    let underWay = 0;
    /** A connection's end travels as its data does, behind it. */
    const deliver = (step: () => unknown): void => {
      const due = performance.now() + this.#latency / 2;
      queue = queue.then(async () => {
        if (due > performance.now()) await sleep(due - performance.now());
        while (this.#isStalled && !to.destroyed) await sleep(20);
        await step();
      });
    };
    this.#sockets.add(from.setNoDelay());
    from.on("data", (piece: Buffer) => {
      if (isAnswer && this.#lostAnswer?.test(piece.toString("latin1"))) this.cut();
      underWay += piece.length;
      if (underWay > WINDOW_BYTES) from.pause();
      deliver(async () => {
        await this.#write(piece, to);
        underWay -= piece.length;
        if (underWay <= WINDOW_BYTES) from.resume();
      });
    });
    from.on("end", () => deliver(() => to.end()));
    // Each error is followed by a close.
    from.on("error", () => {});
    from.on("close", () => {
      this.#sockets.delete(from);
      deliver(() => to.destroy());
    });
  }

  async #write(piece: Buffer, to: Socket): Promise<void> {
    for (let rest = piece; rest.length > 0 && !to.destroyed; ) {
      const most = Math.min(Math.ceil(this.#bytesPerSecond / 20), this.#bytesUntilCut);
      const slice = rest.subarray(0, Math.min(rest.length, most));
      rest = rest.subarray(slice.length);
      this.#bytesUntilCut -= slice.length;
      await new Promise((written) => to.write(slice, written));
      if (this.#bytesUntilCut === 0) this.cut();
      const seconds = slice.length / this.#bytesPerSecond;
      if (seconds > 0) await sleep(1000 * seconds);
    }
  }
}
