// A client for `sarcasm serve`, for Node or Electron's main process. It has no dependencies.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const MAX_LINE = 16_000_000; // the server's limit, past which its error could not name the request

export class Sarcasm {
  #child;
  #ended;
  #failure = null;
  #lastId = 0;
  #waiting = new Map();

  /** `command` is the program and its first arguments; `flags` are those of `sarcasm serve`. */
  constructor({ command = ["sarcasm"], flags = [] } = {}) {
    const [program, ...first] = command;
    // JavaScript counts strings in UTF-16, so these offsets go straight into slice().
    this.#child = spawn(program, [...first, "serve", "--offsets", "utf16", ...flags], { windowsHide: true });
    let said = "";
    this.#child.stderr.on("data", (chunk) => (said = (said + chunk).slice(-2000)));
    this.#child.stdin.on("error", () => {}); // "close" reports it, with the reason
    this.#child.on("error", (error) => this.#fail(error));
    this.#ended = new Promise((resolve) => {
      this.#child.on("close", (status, signal) => {
        this.#fail(new Error(`sarcasm serve ended (${status ?? signal}). ${said}`.trim()));
        resolve(status);
      });
    });
    createInterface({ input: this.#child.stdout }).on("line", (line) => this.#settle(JSON.parse(line)));
  }

  /** Resolves with the result, or rejects with an Error that has the JSON-RPC `code`. */
  call(method, params) {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const id = ++this.#lastId;
      const line = JSON.stringify({ jsonrpc: "2.0", id, method, params });
      if (Buffer.byteLength(line) > MAX_LINE) throw new RangeError(`a request may have ${MAX_LINE} bytes`);
      this.#waiting.set(id, { resolve, reject });
      this.#child.stdin.write(`${line}\n`);
    });
  }

  /** Requests already sent are still answered. Resolves with the exit status. */
  close() {
    this.#child.stdin.end();
    return this.#ended;
  }

  #settle({ id, result, error }) {
    const request = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (error) request?.reject(Object.assign(new Error(error.message), { code: error.code }));
    else request?.resolve(result);
  }

  #fail(error) {
    this.#failure ??= error;
    for (const { reject } of this.#waiting.values()) reject(this.#failure);
    this.#waiting.clear();
  }
}
