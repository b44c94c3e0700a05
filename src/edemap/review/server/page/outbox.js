// Edits on their way to the server, in order. Each stays in the browser's storage until the server
// has saved or refused it, so it outlives the server, and this page too.

import { ask } from "edemap/requests.js";

const RETRY_MS = 1000;
const STALE = 409;
const REFUSED = [STALE, 413, 422];

export class Outbox {
  /** Each is `{ key, scan, body }`. */
  waiting;
  /** Why the first of them cannot be saved, or null. */
  trouble = null;
  #sending = false;
  #watchers = [];

  /** `hear` has `saved(edit, answer)`, `refused(edit, error, dropped)` and `changed()`. */
  constructor(desk, hear) {
    Object.assign(this, { desk, hear });
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(`${desk} `));
    this.waiting = keys.sort().map((key) => JSON.parse(localStorage[key]));
    this.#send();
  }

  of(scan) {
    return this.waiting.filter((edit) => edit.scan === scan);
  }

  /** `revision` is what the grader saw. An edit that follows another builds on that one's instead. */
  add(scan, revision, seen, gesture) {
    const token = crypto.randomUUID();
    const time = Math.max(Date.now(), (this.waiting.at(-1)?.time ?? 0) + 1);
    const edit = { key: `${this.desk} ${time} ${token}`, time, scan, body: { desk: this.desk, token, revision, seen, gesture } };
    this.waiting.push(edit);
    this.#keep(edit);
    this.#send();
  }

  discard() {
    this.#drop(this.waiting);
    this.trouble = null;
    this.#changed();
  }

  /** Resolves once nothing of that scan is waiting, or nothing can be saved. */
  async settled(scan) {
    while (this.of(scan).length && !this.trouble) await new Promise((wake) => this.#watchers.push(wake));
  }

  async #send() {
    if (this.#sending) return this.#changed();
    this.#sending = true;
    while (this.waiting.length) {
      const [edit] = this.waiting;
      queueMicrotask(() => this.#changed());
      const answer = await ask(`scans/${edit.scan}/edits`, edit.body).catch((error) => error);
      const failed = answer instanceof Error;
      this.trouble = failed && !REFUSED.includes(answer.status) ? answer.message : null;
      if (this.trouble) {
        this.#changed();
        await new Promise((wake) => setTimeout(wake, RETRY_MS));
        continue;
      }
      const later = this.of(edit.scan).filter((other) => other !== edit);
      const dropped = answer.status === STALE ? [edit, ...later] : [edit];
      for (const other of later) {
        other.body.revision = failed ? edit.body.revision : answer.next;
        // What this edit has changed out of sight was not seen as it now is.
        if (!failed) other.body.seen = other.body.seen.filter((index) => !answer.frames[index] || answer.seen.includes(index));
        this.#keep(other);
      }
      this.#drop(dropped);
      if (failed) this.hear.refused(edit, answer, dropped.length);
      else this.hear.saved(edit, answer);
    }
    this.trouble = null;
    this.#sending = false;
    queueMicrotask(() => this.#changed());
  }

  #keep(edit) {
    try {
      localStorage[edit.key] = JSON.stringify(edit);
    } catch {
      // The browser's storage is full too. The edit is still in this page, which warns before it closes.
    }
  }

  #drop(edits) {
    for (const { key } of edits) localStorage.removeItem(key);
    this.waiting = this.waiting.filter((edit) => !edits.includes(edit));
  }

  #changed() {
    for (const wake of this.#watchers.splice(0)) wake();
    this.hear.changed();
  }
}
