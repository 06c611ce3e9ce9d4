// node --test examples/node/sarcasm.test.mjs
// SARCASM_COMMAND, a JSON array, names another program than `sarcasm`: a frozen build, say.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Sarcasm } from "./sarcasm.mjs";

const command = JSON.parse(process.env.SARCASM_COMMAND ?? '["sarcasm"]');

test("it answers every request, in JavaScript's offsets, and exits with its input", async (t) => {
  const sarcasm = new Sarcasm({ command });
  t.after(() => sarcasm.close());
  const text = "😂😂 What a wonderful surprise /s";
  const { label, evidence } = await sarcasm.call("explain", { text });
  assert.equal(label, "sarcastic");
  assert.equal(evidence.find((item) => item.kind === "marker").start, text.indexOf("/s"));
  for (const item of evidence) assert.equal(text.slice(item.start, item.end), item.text);

  await assert.rejects(sarcasm.call("classify", { text: 5 }), { code: -32602 });
  const answers = [text, "", "See you at five."].map((text) => sarcasm.call("classify", { text }));
  assert.equal(await sarcasm.close(), 0);
  const labels = (await Promise.all(answers)).map((verdict) => verdict.label);
  assert.deepEqual(labels, ["sarcastic", "unsure", "sincere"]);
});

test("a server that cannot start says why", async () => {
  const sarcasm = new Sarcasm({ command, flags: ["--bundle", "no-such-folder"] });
  await assert.rejects(sarcasm.call("classify", { text: "Hello." }), /no-such-folder/);
  await assert.rejects(new Sarcasm({ command: ["no-such-program"] }).call("classify", {}), /ENOENT/);
});
