import type { Page, WebSocketRoute } from "@playwright/test";

/** The connection between one page and its draft, which a test can hold back and cut. */
export class Line {
  private sockets: WebSocketRoute[] = [];
  private isCut = false;
  private losesReplies = false;
  private held?: Promise<unknown>;

  static async of(page: Page) {
    const line = new Line();
    await page.routeWebSocket(/draft/, (socket) => line.connect(socket));
    return line;
  }

  private connect(socket: WebSocketRoute) {
    if (this.isCut) return socket.close();
    const server = socket.connectToServer();
    this.sockets.push(socket, server);
    server.onMessage(async (message) => {
      await this.held;
      if (!this.losesReplies && this.sockets.includes(socket)) socket.send(message);
    });
  }

  /** Keeps what the server says from the page, while the test does something. */
  async holdWhile(meanwhile: () => Promise<unknown>) {
    const { promise, resolve } = deferred();
    this.held = promise;
    await meanwhile().finally(resolve);
  }

  /** Lets the page's operations through, but nothing back, until the line is mended. */
  loseReplies() {
    this.losesReplies = true;
  }

  async cut() {
    this.isCut = true;
    await Promise.all(this.sockets.splice(0).map((socket) => socket.close()));
  }

  mend() {
    this.isCut = false;
    this.losesReplies = false;
  }
}

function deferred() {
  let resolve = () => {};
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}
